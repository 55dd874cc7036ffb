"""Bursts in a series, and correlations among many."""
