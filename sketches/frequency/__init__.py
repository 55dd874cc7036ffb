"""Frequent items."""
