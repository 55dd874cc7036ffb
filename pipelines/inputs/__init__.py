"""A run's inputs as a family of jobs needs them: documents, baskets, times, saved summaries."""
