"""Each analysis as a dataflow, written once, and the three engines that run it."""
