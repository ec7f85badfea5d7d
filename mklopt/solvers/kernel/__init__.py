"""What the solvers of kernel problems with non-negative weights share."""
