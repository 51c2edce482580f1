"""What the models behind `denoise --method auto` share: they read the kind and level of the noise from the data."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tcomplete.errors import UsageError
from tcomplete.methods._auto import EFFORT_HELP, Effort
from tcomplete.ops.clips import as_clip
from tcomplete.solver import Method, Problem, Step, option

FAINT = 4 / 255
"""Noise under this share of the range cannot be told from fine texture."""
HARMLESS = 1.3 / 255
"""A root mean square change that leaves 45 dB, after rounding to 8 bits."""
SMALLEST_SIDE = 4
SURVEYED_SAMPLES = 1 << 20


class Blind(Method):
    picture_tol = 1e-9  # the schedule is fixed
    surveyed_samples = SURVEYED_SAMPLES

    outliers: float | None = option(None, "A first guess at the share of outliers; 0 looks for none.", ge=0, lt=1)
    stripes: bool | None = option(None, "Whether to remove offsets of whole columns.")
    sigma: tuple[float, ...] | None = option(
        None, "σ of the dense noise as a share of the data's range: one value, or one for each channel.", ge=0
    )
    limit: float | None = option(
        None, "The largest root mean square change, as a share of the range; small when the noise is faint.", ge=0
    )
    effort: Effort = option("normal", EFFORT_HELP)
    precision: Literal["float32", "float64"] | None = "float32"

    def resolve(self, problem: Problem) -> Method:
        from tcomplete.ops.noise.outliers import outlier_share
        from tcomplete.ops.noise.stripes import is_striped

        if min(as_clip(problem.data, problem.axes).shape[1:3]) < SMALLEST_SIDE:
            return self.with_defaults(outliers=0.0, stripes=False, sigma=(0.0,), limit=0.0)
        clip, known = map(_excerpt, _prepared(problem))
        method = self.with_defaults(stripes=is_striped(clip)) if self.stripes is None else self
        if method.outliers is None:
            method = method.with_defaults(outliers=outlier_share(method.without_stripes(clip), known))
        if method.sigma is None:
            method = method.with_level(clip, known)
        return method.with_defaults(limit=1.0)

    @property
    def level(self) -> float:
        """The root mean square σ."""
        return float(np.sqrt(np.mean(np.square(self.sigma or 0))))

    @property
    def thorough(self) -> int:
        return ["fast", "normal", "best"].index(self.effort)

    def channel_sigma(self, channels: int) -> NDArray:
        assert self.sigma is not None
        if len(self.sigma) not in (1, channels):
            raise UsageError(f"sigma has {len(self.sigma)} values; give one, or one for each of {channels} channels")
        return np.broadcast_to(np.float32(np.maximum(self.sigma, 1e-2 * self.level + 1e-6)), channels)

    def without_stripes(self, clip: NDArray) -> NDArray:
        from tcomplete.ops.noise.stripes import VISIBLE, column_offsets, significant

        return clip - significant(column_offsets(clip), VISIBLE / 6) if self.stripes else clip

    @abstractmethod
    def with_level(self, clip: NDArray, known: NDArray) -> "Blind":
        """A copy with `sigma` measured, and a `limit` if what it measures may be texture."""

    @abstractmethod
    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        """Ever better estimates of the clean clip."""

    def iterate(self, problem: Problem) -> Iterator[Step]:
        assert self.limit is not None
        whole = as_clip(problem.data, problem.axes)
        yield Step(problem.data, 1.0)
        if not self.limit or min(whole.shape[1:3]) < SMALLEST_SIDE:
            return
        clip, known = _prepared(problem)
        for repair in self.repairs(clip, known):
            if self.limit < 1:
                repair = _limited(clip, repair - clip, self.limit)
            yield Step(np.broadcast_to(repair, whole.shape).reshape(problem.data.shape), 1.0)


def _limited(clip: NDArray, change: NDArray, limit: float) -> NDArray:
    """Apply at most `limit` of a change, spent first on the channels where it is largest beside their contrast."""
    squares = np.mean(change * change, axis=(0, 1, 2))
    urgency = squares / (clip.var(axis=(0, 1, 2)) + 1e-12) + 1e-6
    shares = np.minimum(1, np.geomspace(1e-3, 1e6, 2000)[:, None] * urgency)
    affordable = np.mean(shares**2 * squares, axis=1) <= limit**2
    return clip + change * np.float32(shares[affordable][-1] if affordable.any() else 0)


def _prepared(problem: Problem) -> tuple[NDArray, NDArray]:
    """The clip with its gaps filled, and what is known. Grey that was saved as colour becomes one channel."""
    from tcomplete.ops.field import smooth_fill

    clip, missing = (
        as_clip(problem.data.astype(np.float32, copy=False), problem.axes),
        as_clip(problem.missing, problem.axes),
    )
    if all((a[..., 1:2] == a[..., :1]).all() and (a == a[..., :1]).all() for a in (clip, missing)):
        clip, missing = clip[..., :1].copy(), missing[..., :1]
    return smooth_fill(clip, missing) if missing.any() else clip, ~missing


def _excerpt(clip: NDArray) -> NDArray:
    """Enough of a clip to measure its noise: a few frames, and bands of rows from top to bottom."""
    frames = min(len(clip), max(3, SURVEYED_SAMPLES // clip[0].size))
    clip = clip[(len(clip) - frames) // 2 :][:frames]
    bands = max(4, SURVEYED_SAMPLES // (32 * clip[:, 0].size))
    if 32 * bands >= clip.shape[1]:
        return clip
    return np.concatenate([clip[:, y : y + 32] for y in np.linspace(0, clip.shape[1] - 32, bands, dtype=int)], axis=1)
