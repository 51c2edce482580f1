"""Outliers, stripes and dead columns of a cube, judged together."""

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.noise.outliers import Mixture, spatial_median
from tcomplete.ops.noise.predictors import band_residual
from tcomplete.ops.noise.stripes import dead_columns, significant

PIXELS = (0, 1, 2)


class Defects:
    """The cube is the clean one plus dense noise plus `offsets`, wherever `trust` is 1."""

    def __init__(self, cube: NDArray, known: NDArray, outliers: float, stripes: bool) -> None:
        self._cube, self._stripes = cube, stripes
        self._known = known & ~dead_columns(cube)
        self._mixture = Mixture(cube, self._known, outliers) if outliers else None
        median = spatial_median(cube)
        residual = cube - median
        spread = np.quantile(np.abs(residual[:, ::3]), 0.6, axis=PIXELS).astype(np.float32)
        self.trust = (self._known & ((np.abs(residual) <= 4 * spread + 0.02) | (not outliers))).astype(np.float32)
        self.offsets = np.zeros_like(cube[:, :1])
        self._repaired = median + self.trust * residual

    def judge_by_bands(self) -> NDArray:
        """One round against the prediction of each band from the others. Returns the repaired cube."""
        return self.judge(self._repaired - band_residual(self._repaired), None)

    def judge(self, estimate: NDArray, sigma: NDArray | None) -> NDArray:
        """One round against an estimate of the clean cube. Returns the cube with its dense noise alone."""
        residual = self._cube - estimate - self.offsets
        weights = self.trust.sum(axis=1, keepdims=True) + np.float32(1e-3)
        trusted = self.trust * residual
        variance = np.einsum("thwb,thwb->b", trusted, residual) / weights.sum(axis=PIXELS) + np.float32(1e-8)
        if self._stripes:
            offsets = self.offsets + trusted.sum(axis=1, keepdims=True) / weights
            # Stripes are the minority, so the median column has none.
            offsets = significant(offsets - np.median(offsets, axis=2, keepdims=True), np.sqrt(variance / weights))
            residual += self.offsets - offsets
            self.offsets = offsets
        if self._mixture:
            self.trust = self._mixture.trust(residual, variance, freedom=10)
        self._repaired = estimate + self.trust * residual
        return self._repaired
