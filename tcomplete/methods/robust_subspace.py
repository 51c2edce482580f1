from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._blind import FAINT, HARMLESS, Blind
from tcomplete.ops.clips import last
from tcomplete.solver import DENOISE

FILTERED = 31
"""Coefficient images past this many are too weak to repay filtering, and are only scaled down."""
UNIT = 0.02
"""The noise level that whitened coefficient images are scaled to, so that they have a range of about 1."""


class RobustSubspace(Blind, name="robust-subspace", task=DENOISE):
    """A spectral subspace with non-locally filtered coefficient images, against mixed noise in cubes.

    Outliers, stripes and dead columns are found by predicting each band from the others. The bands are then scaled
    to equal noise and projected on the spectra that stand above it, and those coefficient images are filtered as in
    `robust-groups`. Outliers and stripes are judged again against each estimate.
    """

    advice = "Cubes with a different noise level in each band, outliers, stripes or dead columns."

    def with_level(self, clip: NDArray, known: NDArray) -> Blind:
        from tcomplete.ops.noise.cube import Defects
        from tcomplete.ops.noise.level import Blocks

        if not (self.outliers or self.stripes):
            measured = self.with_defaults(sigma=tuple(Blocks.of(clip, ~known).sigma(band=slice(None)).tolist()))
            return measured.with_defaults(limit=HARMLESS) if measured.level < FAINT else measured
        defects = Defects(clip, known, self.outliers or 0.0, bool(self.stripes))
        repaired = last(defects.judgements_by_bands(), clip)
        # Repaired samples carry no noise, so they dilute the measure.
        sigma = Blocks.of(repaired, ~known).sigma(band=slice(None)) / np.sqrt(
            defects.trust.mean(axis=(0, 1, 2)).clip(0.1)
        )
        return self.with_defaults(sigma=tuple(sigma.tolist()))

    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.cube import Defects
        from tcomplete.ops.noise.wiener import schedule

        sigma, passes = self.channel_sigma(clip.shape[-1]), schedule(len(clip), self.thorough)
        if self.outliers or self.stripes:
            defects = Defects(clip, known, self.outliers or 0.0, bool(self.stripes))
            for clip in defects.judgements_by_bands():
                yield clip
            for _ in range(self.thorough + 1 if self.level else 0):
                *_, estimate = _filtered(clip, sigma, passes[:1])
                clip = defects.judge(estimate)
                yield estimate
        if self.level:
            yield from _filtered(clip, sigma, passes)


def _filtered(clip: NDArray, sigma: NDArray, passes: list) -> Iterator[NDArray]:
    from tcomplete.ops.noise.wiener import wiener_passes

    spectra = clip.reshape(-1, clip.shape[-1])
    mean = spectra.mean(axis=0)
    white = (spectra - mean) / sigma
    wide = white[:: len(white) // 100_000 | 1].astype(np.float64)
    variances, basis = np.linalg.eigh(wide.T @ wide / len(wide))
    edge = (1 + (white.shape[1] / len(wide)) ** 0.5) ** 2  # of the Marchenko-Pastur law: pure noise stays below it
    rank = max(1, np.count_nonzero(variances > edge))
    basis = basis[:, ::-1][:, :rank].astype(np.float32)
    images = (white @ basis).reshape(*clip.shape[:3], rank)
    gains = np.float32(1 - 1 / variances[::-1][FILTERED:rank])
    rest = (images[..., FILTERED:] * gains) @ (basis[:, FILTERED:].T * sigma) + mean
    unit = min(UNIT, 4 / float(np.abs(images).max() + 1e-6))
    for estimate in wiener_passes(images[..., :FILTERED] * unit, unit, passes):
        yield estimate @ (basis[:, :FILTERED].T * (sigma / unit)) + rest
