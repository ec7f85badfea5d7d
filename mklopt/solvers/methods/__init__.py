"""Each algorithm, once."""
