"""The options that jobs share, declared once for the command, Python and job files."""
