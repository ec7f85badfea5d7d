"""Studies: many runs over data sets, formulations, solvers and splits, each saved as it ends."""
