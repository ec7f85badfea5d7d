"""Where a bank's kernel values come from: stored matrices, tiles that are computed, factors, or series."""
