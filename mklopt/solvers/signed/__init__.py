"""The oracles, the linear algebra and the solvers of kernel weights of any sign."""
