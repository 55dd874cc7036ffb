"""Frequent patterns in ordered, labelled trees."""
