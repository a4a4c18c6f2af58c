"""The result model, its stored format, and the comparison of two runs."""
