"""Frequency moments and quantiles."""
