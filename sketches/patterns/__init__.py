"""What itemsets, episodes and trees share: a lattice of patterns, grown a buffer at a time."""
