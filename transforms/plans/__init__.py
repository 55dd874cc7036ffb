"""One file per analysis: its dataflow, for every engine."""
