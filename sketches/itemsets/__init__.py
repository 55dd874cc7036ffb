"""Frequent itemsets, association rules and serial episodes."""
