"""Runs that go on: inputs that grow, state that outlives a run, and output that is added to."""
