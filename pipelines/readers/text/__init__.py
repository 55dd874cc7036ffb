"""Formats of text, whose records our kernels find in blocks of bytes."""
