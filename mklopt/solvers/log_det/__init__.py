"""What the solvers of the graphical lasso share."""
