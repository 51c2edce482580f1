"""What the models behind `denoise --method auto` share: they read the kind and level of the noise from the data."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.errors import UsageError
from tcomplete.methods._auto import EFFORT_HELP, Effort
from tcomplete.ops.clips import as_clip
from tcomplete.solver import Method, Problem, Step, option

SMALLEST_SIDE = 4
SURVEYED_SAMPLES = 3 << 18
SURVEYED_FRAMES = 3
STRIPE_SIDE = 384
"""Stripes are looked for in a square of this side."""


class Steered(Method):
    """What a user may tell `auto` about the noise. It passes both on to its model."""

    surveyed_samples = SURVEYED_SAMPLES

    strength: float = option(
        1.0, "Under 1, the share of the noise that is removed. Over 1, a factor on σ that also insists.", ge=0, le=10
    )
    sigma: tuple[float, ...] | None = option(
        None, "σ of the dense noise as a share of the data's range: one value, or one for each channel.", ge=0
    )

    @property
    def takes_planes(self) -> bool:
        return len(self.sigma or ()) <= 1


class Blind(Steered):
    picture_tol = 1e-9  # the schedule is fixed

    outliers: float | None = option(None, "A first guess at the share of outliers; 0 looks for none.", ge=0, lt=1)
    stripes: bool | None = option(None, "Whether to remove offsets and gains of columns or rows.")
    limit: float | None = option(None, "The largest root mean square change, as a share of the range.", ge=0)
    effort: Effort = option("normal", EFFORT_HELP)
    precision: Literal["float32", "float64"] | None = "float32"

    lines: tuple | None = field(default=None, repr=False)
    """The `Stripes` that were found. It is None until the data has been examined."""
    is_grey: bool = False
    """Whether the data is grey that was saved as colour, and so was examined as one channel."""

    def resolve(self, problem: Problem) -> Method:
        if self.lines is not None:
            return self
        if min(as_clip(problem.data, problem.axes).shape[1:3]) < SMALLEST_SIDE:
            return replace(self, lines=()).with_defaults(outliers=0.0, stripes=False, sigma=(0.0,), limit=0.0)
        clip, known = map(_some_frames, _prepared(problem))
        if is_grey := _is_grey(clip, known):
            clip, known = clip[..., :1].copy(), known[..., :1]
        return replace(self, is_grey=is_grey).examined(clip, known, problem.quantum).with_defaults(limit=1.0)

    def examined(self, clip: NDArray, known: NDArray, quantum: float) -> Self:
        """A copy that knows the noise of a few frames."""
        from tcomplete.ops.noise.spikes import outlier_share
        from tcomplete.ops.noise.stripes import Stripes, find_stripes

        lines = () if self.stripes is False else find_stripes(_square(clip))
        method = replace(self, lines=lines or (Stripes("columns", "some"),) * bool(self.stripes))
        clip, known = _some_rows(method.without_stripes(clip)), _some_rows(known)
        if self.outliers is None:
            method = replace(method, outliers=outlier_share(clip, known))
        method = method.with_level(clip, known, quantum, spiky=self.outliers is None)
        return method.with_defaults(stripes=bool(lines))

    def following(self, earlier: Method) -> Method:
        """The level changes within a scene only where it clearly must, as in a fade, since a change would show."""
        if not isinstance(earlier, Blind):
            return self
        changed = self.level > 1.4 * earlier.level or 0 < self.level < earlier.level / 2
        return self if changed or self.findings > earlier.findings else earlier

    @property
    def findings(self) -> set[str]:
        """The kinds of sparse noise that are removed."""
        return {f"stripes along {found.along}" for found in self.lines or ()} | set(["outliers"] * bool(self.outliers))

    @property
    def level(self) -> float:
        """The root mean square σ."""
        return float(np.sqrt(np.mean(np.square(self.sigma or 0))))

    @property
    def dense_noise(self) -> str:
        """In words."""
        return f"dense noise of {self.level:.1%} of the range"

    @property
    @abstractmethod
    def is_wary(self) -> bool:
        """Whether the dense noise may be texture, and is only partly removed."""

    @property
    def thorough(self) -> int:
        return ["fast", "normal", "best"].index(self.effort)

    def channel_sigma(self, channels: int) -> NDArray:
        assert self.sigma is not None
        if len(self.sigma) not in (1, channels):
            raise UsageError(f"sigma has {len(self.sigma)} values; give one, or one for each of {channels} channels")
        return np.broadcast_to(np.float32(np.maximum(self.sigma, 1e-2 * self.level + 1e-6)), channels)

    def without_stripes(self, clip: NDArray) -> NDArray:
        for stripes in self.lines or ():
            clip = stripes.removed_from(clip)
        return clip

    @abstractmethod
    def with_level(self, clip: NDArray, known: NDArray, quantum: float, spiky: bool) -> Self:
        """A copy with its dense noise settled, on a clip without stripes. `spiky`: sparse noise is not ruled out."""

    @abstractmethod
    def repairs(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        """Ever better estimates of the clean clip."""

    def _repairs_of_channels(self, clip: NDArray, known: NDArray) -> Iterator[NDArray]:
        """A picture that was found to be grey may have colour in another tile. Each channel is then repaired alone."""
        if not self.is_grey:
            return self.repairs(clip, known)
        channels = range(1 if _is_grey(clip, known) else clip.shape[-1])
        each = (self.repairs(clip[..., n : n + 1].copy(), known[..., n : n + 1]) for n in channels)
        return (np.concatenate(repairs, axis=-1) for repairs in zip(*each, strict=True))

    def iterate(self, problem: Problem) -> Iterator[Step]:
        assert self.limit is not None
        whole = as_clip(problem.data, problem.axes)
        yield Step(problem.data, 1.0)
        if not (self.limit and self.strength) or min(whole.shape[1:3]) < SMALLEST_SIDE:
            return
        clip, known = _prepared(problem)
        for repair in self._repairs_of_channels(clip, known):
            if self.limit < 1:
                repair = _limited(clip, repair - clip, self.limit)
            if self.strength < 1:
                repair = clip + np.float32(self.strength) * (repair - clip)
            yield Step(np.broadcast_to(repair, whole.shape).reshape(problem.data.shape), 1.0)


def _limited(clip: NDArray, change: NDArray, limit: float) -> NDArray:
    """Apply at most `limit` of a change, spent first on the channels where it is largest beside their contrast."""
    squares = np.mean(change * change, axis=(0, 1, 2))
    urgency = squares / (clip.var(axis=(0, 1, 2)) + 1e-12) + 1e-6
    shares = np.minimum(1, np.geomspace(1e-3, 1e6, 2000)[:, None] * urgency)
    affordable = np.mean(shares**2 * squares, axis=1) <= limit**2
    return clip + change * np.float32(shares[affordable][-1] if affordable.any() else 0)


def _prepared(problem: Problem) -> tuple[NDArray, NDArray]:
    """The clip with its gaps filled, and what is known."""
    clip, missing = (
        as_clip(problem.data.astype(np.float32, copy=False), problem.axes),
        as_clip(problem.missing, problem.axes),
    )
    if missing.any():
        from tcomplete.ops.field import smooth_fill

        clip = smooth_fill(clip, missing)
    return clip, ~missing


def _is_grey(*arrays: NDArray) -> bool:
    return all((x[..., 1:2] == x[..., :1]).all() and (x == x[..., :1]).all() for x in arrays)


def _some_frames(clip: NDArray) -> NDArray:
    frames = min(len(clip), max(SURVEYED_FRAMES, SURVEYED_SAMPLES // 2 // clip[0].size))
    return clip[(len(clip) - frames) // 2 :][:frames]


def _square(clip: NDArray) -> NDArray:
    """A square from the left, where a survey of tiles has a whole one."""
    top = max(clip.shape[1] - STRIPE_SIDE, 0) // 2
    return clip[:2, top : top + STRIPE_SIDE, : max(min(clip.shape[1], STRIPE_SIDE), 64)]


def _some_rows(clip: NDArray) -> NDArray:
    """Enough to measure the noise by: bands from top to bottom, each high enough for the coarsest blocks."""
    bands = max(3, SURVEYED_SAMPLES // (48 * clip[:, 0].size))
    if 48 * (bands + 1) >= clip.shape[1]:
        return clip
    return np.concatenate([clip[:, y : y + 48] for y in np.linspace(0, clip.shape[1] - 48, bands, dtype=int)], axis=1)
