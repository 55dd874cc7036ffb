"""Answers on streams that never end: what to take in, and what to write when. No engine is named."""
