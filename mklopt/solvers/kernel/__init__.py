"""The oracles, the linear algebra and the solvers of kernel problems with non-negative weights."""
