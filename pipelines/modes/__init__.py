"""How a job takes a summary through its input: folded, over time, or in order."""
