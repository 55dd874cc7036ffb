"""The models of time, around any summary: windows and forgetting."""
