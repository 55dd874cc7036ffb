"""Substrings of documents: the suffix index, and the parts that find repeats across shards."""
