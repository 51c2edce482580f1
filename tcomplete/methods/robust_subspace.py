from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._blind import Blind
from tcomplete.ops.clips import last
from tcomplete.ops.noise.model import NoiseModel
from tcomplete.solver import DENOISE

FAINT = 2 / 255
"""Noise under this share of the range may be the fine detail of a good cube."""
HARMLESS = 1.3 / 255
"""A root mean square change that leaves 45 dB, after rounding to 8 bits."""
FILTERED = 31
"""Coefficient images past this many are too weak to repay filtering, and are only scaled down."""


class RobustSubspace(Blind, name="robust-subspace", task=DENOISE):
    """A spectral subspace with non-locally filtered coefficient images, against mixed noise in cubes.

    Outliers, stripes and dead columns are found by predicting each band from the others. The bands are then scaled
    to equal noise and projected on the spectra that stand above it, and those coefficient images are filtered as in
    `robust-groups`. Outliers and stripes are judged again against each estimate. A rare spectrum that stands far above
    the noise is given back.
    """

    citation = "After Zhuang and Bioucas-Dias, 2018 (FastHyDe), and Zhuang et al., 2022 (RhyDe)"
    advice = "Cubes with a different noise level in each band, outliers, stripes or dead columns."

    @property
    def is_wary(self) -> bool:
        return self.limit == HARMLESS

    def with_level(self, clip: NDArray, known: NDArray, quantum: float, spiky: bool) -> Self:
        from tcomplete.ops.noise.cube import Defects
        from tcomplete.ops.noise.level import band_sigma

        if self.sigma is not None:
            return self
        if not self.findings:
            measured = replace(self, sigma=tuple(band_sigma(clip, ~known).tolist()))
            return measured.with_defaults(limit=HARMLESS) if measured.level < FAINT and self.strength <= 1 else measured
        defects = Defects(clip, known, self.outliers or 0.0, stripes=False)
        repaired = last(defects.judgements_by_bands(), clip) if self.outliers else clip
        # Repaired samples carry no noise, so they dilute the measure.
        sigma = band_sigma(repaired, ~known) / np.sqrt(defects.trust.mean(axis=(0, 1, 2)).clip(0.1))
        return replace(self, sigma=tuple(sigma.tolist()))

    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.cube import Defects
        from tcomplete.ops.noise.stripes import Stripes

        sigma = self.channel_sigma(clip.shape[-1]) * np.float32(max(self.strength, 1))
        # Offsets of some lines, in one direction, are judged together with the outliers.
        judged = next((stripes for stripes in self.lines or () if stripes.kind == "some"), None)
        for stripes in self.lines or ():
            if stripes != judged:
                yield (clip := stripes.removed_from(clip))
        if self.outliers or judged:
            upright = (judged or Stripes("columns", "some")).upright
            defects = Defects(upright(clip), upright(known), self.outliers or 0.0, stripes=bool(judged))
            for clip in defects.judgements_by_bands():
                yield upright(clip)
            for _ in range(self.thorough + 1 if self.level else 0):
                estimate = _filtered(clip, sigma, 0)[0]
                clip = defects.judge(estimate)
                yield upright(estimate)
            clip = upright(clip)
        if self.level:
            from tcomplete.ops.noise.targets import rare_spectra

            estimate, basis = _filtered(clip, sigma, self.thorough)
            yield estimate + sigma * rare_spectra((clip - estimate) / sigma, basis)


def _filtered(clip: NDArray, sigma: NDArray, effort: int) -> tuple[NDArray, NDArray]:
    """The estimate, and the spectra that it is made of, in units of each band's noise."""
    from tcomplete.ops.noise.filtering import denoised

    spectra = clip.reshape(-1, clip.shape[-1])
    mean = spectra.mean(axis=0)
    white = (spectra - mean) / sigma
    wide = white[:: len(white) // 100_000 | 1].astype(np.float64)
    variances, basis = np.linalg.eigh(wide.T @ wide / len(wide))
    edge = (1 + (white.shape[1] / len(wide)) ** 0.5) ** 2  # of the Marchenko-Pastur law: pure noise stays below it
    rank = max(1, int(np.count_nonzero(variances > edge)))
    basis = basis[:, ::-1][:, :rank].astype(np.float32)
    images, count = (white @ basis).reshape(*clip.shape[:3], rank), min(rank, FILTERED)
    images[..., count:] *= np.float32(1 - 1 / variances[::-1][count:rank])
    images[..., :count] = denoised(images[..., :count], NoiseModel.white(np.ones(count), np.eye(count)), effort)
    return images @ (basis.T * sigma) + mean, basis
