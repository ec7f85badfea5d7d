"""The oracles, the linear algebra and the solvers of localized MKL."""
