"""The top K of a stream that arrives at several sites, in few messages."""
