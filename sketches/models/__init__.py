"""Models learnt from a stream: classifiers, clusters and outlier scores."""
