"""The oracles, the linear algebra and the solvers of `LinearMKL`."""
