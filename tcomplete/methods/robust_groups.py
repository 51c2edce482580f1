from collections.abc import Iterator
from dataclasses import field, replace
from itertools import product
from math import prod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._blind import Blind
from tcomplete.ops.clips import last
from tcomplete.ops.noise.model import NoiseModel
from tcomplete.solver import DENOISE, option

UNLIKELY, LIKELY = 0.3, 0.72
"""Under the first probability of noise nothing is removed, and over the second all of it. Between, a share is."""
FAINT = 4 / 255
"""Beside outliers, noise under this share of the range cannot be told from the marks of their repair."""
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
    prediction by the probability that it is an outlier. Last, dense noise is filtered at three scales by its measured
    spectrum, colour and dependence on brightness: groups are thresholded in a fixed transform, and each patch then
    becomes the Wiener blend of those like it.
    """

    citation = "After Dabov et al., 2007 (BM3D), and Herbreteau and Kervrann, 2022 (NL-Ridge)"
    advice = "Photos and video with camera noise, grain, the residue of compression, few photons, impulses or stripes."
    working_set = 80

    slope: float | None = option(
        None, "Growth of the noise variance with brightness, in place of the measured curve; σ is at the median.", ge=0
    )
    confidence: float | None = option(
        None, "The share of the dense noise that is removed: how likely it is to be noise, and not texture.", ge=0, le=1
    )
    hot_pixels: bool | None = option(None, "Whether to replace single samples far above their neighbours.")

    noise: NoiseModel | None = field(default=None, repr=False, compare=False)
    bilevel: tuple | None = field(default=None, repr=False, compare=False)
    """The `Bilevel` of a picture that has only ink and paper."""

    @property
    def findings(self) -> set[str]:
        return super().findings | set(["hot pixels"] * bool(self.hot_pixels))

    @property
    def dense_noise(self) -> str:
        traits = self.noise.traits if self.noise else []
        return super().dense_noise + f" ({', '.join(traits)})" * bool(traits)

    @property
    def is_wary(self) -> bool:
        return bool(self.level) and self.confidence != 1

    def examined(self, clip: NDArray, known: NDArray, quantum: float) -> Self:
        from tcomplete.ops.noise.bilevel import two_levels
        from tcomplete.ops.noise.photons import counted_noise
        from tcomplete.ops.noise.spikes import outlier_share

        if not self.stripes and (counted := counted_noise(clip, known, quantum)):
            method = replace(self, lines=(), dithers=counted.level < 1.2 * quantum)
            method = method.with_defaults(outliers=0.0, stripes=False, hot_pixels=False)
            return method.with_noise(counted, 1.0, clip)
        if self.stripes or not known.all() or (levels := two_levels(clip)) is None:
            return super().examined(clip, known, quantum)
        flips = outlier_share(levels.painted(levels.is_light(clip)), known)
        sigma = tuple(levels.sigma.tolist()) if levels.sigma.max() > 1e-6 else (0.0,)
        method = replace(self, lines=(), bilevel=levels)
        return method.with_defaults(outliers=flips, sigma=sigma, stripes=False, hot_pixels=False, confidence=1.0)

    def with_level(self, clip: NDArray, known: NDArray, quantum: float, spiky: bool) -> Self:
        from tcomplete.ops.noise.measure import measure
        from tcomplete.ops.noise.outliers import ALIKE
        from tcomplete.ops.noise.spikes import has_hot_pixels
        from tcomplete.ops.noise.tone import clipped_ends

        method = self.with_defaults(hot_pixels=spiky and not self.outliers and quantum < ALIKE and has_hot_pixels(clip))
        if self.outliers:
            clip, known = clip[:3, :128, :1024], known[:3, :128, :1024]
        clip = last(replace(method, effort="fast").without_spikes(clip, known), clip)
        low, high = clipped_ends(clip)
        model, probability = measure(clip, ~known | (clip <= low) | (clip >= high), quantum) or (None, 0.0)
        if model and self.strength > 1:
            probability = 1.0
        elif model and method.outliers and (probability < LIKELY or model.level < FAINT):
            probability = 0.0
        confidence = float(np.interp(probability, (UNLIKELY, LIKELY), (0, 1)))
        return method.with_noise(model if confidence else None, confidence, clip)

    def with_noise(self, measured: NoiseModel | None, confidence: float, clip: NDArray) -> Self:
        """A copy with the measured model, or else white noise, at the σ and the slope that the user may have given."""
        from tcomplete.ops.field import detail_axes

        if self.sigma is not None:
            method = self.with_defaults(confidence=1.0)
        else:
            sigma = tuple(measured.sigma.tolist()) if measured else (0.0,)
            method = self.with_defaults(sigma=sigma, confidence=confidence if measured else 0.0)
        if not method.level:
            return method
        levels = method.channel_sigma(clip.shape[-1])
        model = measured or NoiseModel.white(levels, detail_axes(clip / levels))
        model = model.scaled(levels / model.sigma)
        if self.slope:
            model = model.rising(1.0, self.slope / method.level**2, -1.0, 1.0)
        elif self.slope == 0:
            model = replace(model, brightness=np.zeros(1), gains=np.ones(1))
        return replace(method, noise=model)

    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        if self.bilevel:
            yield from self.repainted(clip)
            return
        if self.lines:
            yield (clip := self.without_stripes(clip))
        for clip in self.without_spikes(clip, known):  # noqa: B020
            yield clip
        if self.noise and self.confidence:
            yield self.smoothed(clip, self.noise.scaled(max(self.strength, 1)))

    def repainted(self, clip: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.bilevel import Bilevel, without_flips

        assert isinstance(self.bilevel, Bilevel)
        if self.level or self.outliers:
            is_light = self.bilevel.is_light(clip)
            painted = self.bilevel.painted(without_flips(is_light) if self.outliers else is_light)
            yield np.where(self.bilevel.explains(clip), painted, clip)

    def without_spikes(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.spikes import hot_pixels

        if self.hot_pixels:
            at, level = hot_pixels(clip := clip.copy())
            clip[at] = level
            yield clip
        if self.outliers:
            yield from self.despiked(clip, known)

    def despiked(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.noise.grouping import Grouping
        from tcomplete.ops.noise.outliers import DENSE, Mixture, first_guess, local_variance
        from tcomplete.ops.noise.predictors import group_residual, patch_channels, window_residual
        from tcomplete.ops.noise.spikes import innocent_samples

        assert self.outliers
        innocent = innocent_samples(clip, known)
        mixture = Mixture(clip, known, self.outliers, innocent)
        x, trust = first_guess(clip, self.outliers, innocent)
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

    def smoothed(self, clip: NDArray, noise: NoiseModel) -> NDArray:
        from tcomplete.ops.noise.filtering import denoised
        from tcomplete.ops.noise.targets import point_shares
        from tcomplete.ops.noise.tone import clipped_ends, unclip

        assert self.confidence
        low, high = clipped_ends(clip)
        estimate = denoised(clip, noise, self.thorough)
        first = np.float32(noise.basis[0] / np.linalg.norm(noise.basis[0]))
        points = point_shares(clip @ first, (clip - estimate) @ first, noise.level, noise.photon)
        estimate = unclip(estimate, noise.sigma_before_clipping(low, high), low, high)
        estimate.clip(clip.min() if noise.photon else low, high, out=estimate)
        shares = np.float32(self.confidence) * (1 - points) * ~_plain_lines(clip)
        return clip + shares[..., None] * (estimate - clip)


def _plain_lines(clip: NDArray) -> NDArray:
    """The pixels of constant rows and columns at the edges of each frame: a border, which has no noise."""
    plain = np.zeros(clip.shape[:3], bool)
    for axis, step in product((1, 2), (1, -1)):
        lines, marks = (np.moveaxis(x, axis, 0)[::step] for x in (clip, plain))
        depth = next((n for n, line in enumerate(lines) if (line != line[:, :1]).any()), len(lines))
        marks[:depth] = True
    return plain
