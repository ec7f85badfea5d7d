"""The set H = {η : K_η ⪰ 0, tr K_η = trace}: how weights are moved into it, and how its support function is bounded."""

from functools import cached_property

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.spectra import least_eigenvalue
from mklopt.base.threads import serial_blas
from mklopt.formulations.signed.basis import Basis
from mklopt.kernels.stack import KernelStack


class SignedWeights:
    """The weight set of `LanckrietSDP`."""

    def __init__(self, kernels: KernelStack, trace: float) -> None:
        self.kernels, self.trace, self.live = kernels, trace, np.flatnonzero(kernels.traces)
        if not len(self.live):
            raise ValueError("every kernel is zero, so no weights can meet the constraint on the trace")

    @cached_property
    def basis(self) -> Basis:
        with serial_blas():
            return Basis(self.kernels, self.live, self.trace)

    def equal_shares(self) -> Array:
        """The η that gives each kernel the same part of the trace."""
        weights = np.zeros(len(self.kernels))
        weights[self.live] = self.trace / len(self.live) / self.kernels.traces[self.live]
        return weights

    def repair(self, weights: Array) -> Array:
        basis = self.basis
        x = basis.coordinates(weights)
        return basis.weights(basis.inside(x / np.abs(x).max()) if x.any() else basis.centre)

    def support(self, q: Array) -> float:
        """An upper bound on σ(q): that of the multiplier 0."""
        return self.trace * self.repair_multiplier(self.basis.plain_forms(q), np.zeros((self.kernels.n,) * 2))[0]

    def repair_multiplier(self, forms: Array, Z: Array) -> tuple[float, Array]:
        """A t and a Z ⪰ 0 near the given one, with forms_j + ⟨Z, E_j⟩ = t · tr E_j, so that σ(q) ≤ t · trace.

        Z is corrected within the span of the kernels. Then it gains εI, which only raises t by ε. That also pays for the
        basis's lifts, so that no point which `repair` accepts can beat the bound.
        """
        E, traces, vectors, lift = self.basis.E, self.basis.plain_traces, self.basis.vectors, self.basis.lift
        if vectors.shape[1] < len(Z):
            Z = vectors @ (vectors.T @ Z @ vectors) @ vectors.T
        Z = (Z + Z.T) / 2

        # Fit t to the equations by least squares. The E_j are orthonormal, so adding their multiples closes what is left.
        left_sides = forms + E.reshape(len(E), -1) @ Z.ravel()
        t = left_sides @ traces / (traces @ traces)
        Z += np.tensordot(t * traces - left_sides, E, 1)

        lifted = vectors[:, lift > 0] * np.sqrt(lift[lift > 0])
        required = max(np.vdot(Z @ lifted, lifted), 0.0) + EPS * np.linalg.norm(Z)  # of the least eigenvalue
        epsilon = max(required - least_eigenvalue(Z), 0.0)
        Z[np.diag_indices_from(Z)] += epsilon
        return float(t + epsilon), Z
