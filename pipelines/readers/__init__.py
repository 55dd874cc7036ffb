"""Files to Arrow batches: an input is cut into splits, a split into blocks, and blocks are decoded."""
