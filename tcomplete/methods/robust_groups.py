from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._blind import FAINT, HARMLESS, Blind
from tcomplete.ops.clips import last
from tcomplete.solver import DENOISE, option

TEXTURE = 10 / 255
"""The most that the finest texture of a clean picture is taken to resemble."""
WINDOW_ROUNDS = 7
STRICTNESS = {
    0: [0.6, 0.5, 0.5],
    1: [0.7, 0.6, 0.5, 0.5, 0.5, 0.45, 0.4],
    2: [0.8, 0.7, 0.6, 0.6, *[0.5] * 6, 0.4, 0.4],
}
"""For each effort and pass, the scale of a clean sample's error relative to those around it. A sample that is
rejected early is seldom accepted again, so the test starts lenient."""


class RobustGroups(Blind, name="robust-groups", task=DENOISE):
    """Groups of similar patches, each with a learned low-rank Gaussian, against outliers and dense noise.

    Stripes are subtracted first. Each sample is then predicted from the others in its patches and blended with its
    prediction by the probability that it is an outlier. Last, each patch becomes the Wiener blend of those like it.
    """

    advice = "Photos and video with impulse, Gaussian, photon or mixed noise. It assumes noise without spatial grain."
    working_set = 80

    slope: float | None = option(None, "Growth of the noise variance with brightness; σ is then at the median.", ge=0)

    def with_level(self, clip: NDArray, known: NDArray) -> Blind:
        from tcomplete.ops.noise.level import Blocks
        from tcomplete.ops.noise.tone import clipped_ends

        clip = self.without_stripes(clip)
        if self.outliers:
            clip = last(replace(self, effort="fast").despiked(clip[:3, :128], known[:3, :128]), clip)
            known = known[:3, :128]
        low, high = clipped_ends(clip)
        blocks = Blocks.of(clip, ~known | (clip <= low) | (clip >= high))
        sigma = blocks.sigma()
        level = float(np.sqrt(np.mean(sigma**2)))
        doubtful = level < FAINT or (level < TEXTURE and not blocks.is_white())
        if level < HARMLESS or (doubtful and (self.outliers or self.stripes)):
            return self.with_defaults(sigma=(0.0,), slope=0.0)
        if doubtful:
            return self.with_defaults(sigma=tuple(sigma.tolist()), slope=0.0, limit=HARMLESS)
        slope = blocks.slope() if self.slope is None else self.slope
        if slope:
            sigma = blocks.sigma(np.argsort(np.abs(blocks.brightness))[: len(blocks.brightness) // 4])
        return self.with_defaults(sigma=tuple(sigma.tolist()), slope=slope)

    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        clip = self.without_stripes(clip)
        yield clip
        for clip in self.despiked(clip, known) if self.outliers else ():  # noqa: B020
            yield clip
        if self.level:
            yield from self.smoothed(clip)

    def despiked(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.grouping import Grouping
        from tcomplete.ops.noise.outliers import DENSE, Mixture, first_guess, local_variance
        from tcomplete.ops.noise.predictors import group_residual, patch_channels, window_residual

        assert self.outliers
        mixture = Mixture(clip, known, self.outliers)
        x, trust = first_guess(clip, self.outliers)
        dense = self.outliers > DENSE
        for _ in range(WINDOW_ROUNDS * (2 if dense else 1)):
            residual = clip - x + window_residual(x)
            variance = local_variance(residual, trust, 5)
            trust = mixture.trust(residual, (0.7 if dense else 1) * variance, freedom=4)
            x = x + 0.7 * (clip - (1 - trust) * residual - x)
            yield x

        side = 5 if clip.shape[-1] == 1 else 4
        size = (3, side - 1, side - 1) if len(clip) > 4 else (1, side, side)
        members = min(256, 8 * prod(size) * patch_channels(clip) // 3)
        moving = Grouping(size, (2, 10, 10), (1, 6, 6), members)
        grouping = moving if size[0] > 1 else Grouping(size, (1, 6, 6), (0, 10, 10), members)
        for number, strictness in enumerate(STRICTNESS[self.thorough]):
            stake = np.einsum("...c,...c->...", 1 - trust, variance)  # the error to expect in what is replaced
            moved = clip - x
            residual = moved + group_residual(x, grouping, 2 * number + number // 3, stake, residual - moved)
            variance = local_variance(residual, trust, 7)
            trust = mixture.trust(residual, strictness * variance, freedom=6)
            x = clip - (1 - trust) * residual
            yield x

    def smoothed(self, clip: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.field import detail_covariance
        from tcomplete.ops.noise.tone import clipped_ends, destabilise, stabilise, unclip
        from tcomplete.ops.noise.wiener import schedule, wiener_passes

        sigma, slope = self.channel_sigma(clip.shape[-1]), self.slope or 0.0
        low, high = clipped_ends(clip)
        white = stabilise(clip, sigma, slope) * (self.level / sigma)
        turn = np.linalg.eigh(detail_covariance(white))[1][:, ::-1].astype(np.float32)
        for estimate in wiener_passes(white @ turn, self.level, schedule(len(clip), self.thorough)):
            mean = destabilise(estimate @ turn.T * (sigma / self.level), sigma, slope)
            yield unclip(mean, self.level, -np.inf if slope else low, high)
