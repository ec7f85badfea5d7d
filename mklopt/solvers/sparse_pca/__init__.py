"""The oracles, the linear algebra and the solvers of the relaxation of sparse PCA."""
