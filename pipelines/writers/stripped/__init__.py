"""The rows of `strip`, written in the form that they came in."""
