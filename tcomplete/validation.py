"""Accuracy without a clean copy: hide known samples in shapes like the real gaps, and see how well they come back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete import api
from tcomplete.errors import InputError, UsageError
from tcomplete.levels import nominal_range
from tcomplete.metrics import Estimate
from tcomplete.ops import gaps
from tcomplete.ops.clips import clip_of, from_clip
from tcomplete.ops.gaps import Mask

SURVEYED = 1 << 18
"""About this many of the missing samples are classed, to learn how common each class is."""

PRIOR = 8
"""A class with few hidden samples leans on the others of its depth, which count as this many samples."""


def holdout(
    data: ArrayLike,
    missing: ArrayLike | None = None,
    *,
    share: float = 0.05,
    axes: str | None = None,
    seed: int = 0,
    data_range: float | None = None,
    **keywords: Any,
) -> Estimate:
    """Estimate how well `restore` fills the gaps of `data`, by restoring with a `share` of the known samples hidden.

    Other keywords go to `restore`. The hidden samples depend on the mask and the seed, never on the method.
    """
    samples, axes, absent = api.observed(data, missing, axes)
    test = HoldOut.of(absent, np.zeros_like(absent), axes, share, seed)
    result = api.restore(samples, test.missing, axes=axes, seed=seed, **keywords)
    return test.estimate(result.restored, samples, data_range)


@dataclass(frozen=True)
class HoldOut:
    axes: str
    gaps: Mask
    known: Mask
    hidden: Mask

    @classmethod
    def of(cls, missing: Mask, left_out: Mask, axes: str, share: float, seed: int) -> "HoldOut":
        """Hide that share of the samples that are neither missing nor left out."""
        if not 0 < share <= 0.5:
            raise UsageError(f"the hold-out share cannot be {share}; give a share above 0 and up to 0.5, such as 0.05")
        if not missing.any():
            raise InputError("nothing is missing, so there are no gaps to imitate; give a mask, or try --damage")
        known = ~(missing | left_out)
        hidden = _hidden(clip_of(missing, axes), clip_of(known, axes), share, np.random.default_rng([seed, 2]))
        return cls(axes, missing, known, from_clip(hidden, known.shape, axes))

    @property
    def missing(self) -> Mask:
        """The real gaps and the hidden samples."""
        return self.gaps | self.hidden

    def estimate(self, restored: NDArray, given: NDArray, data_range: float | None) -> Estimate:
        """The error to expect in the real gaps, from a restoration that did not see the hidden samples.

        The middle of a hole is harder than its rim, so hidden samples count as often as their class does in the gaps.
        """
        if data_range is None:
            low, high = nominal_range(given[self.known])
            data_range = high - low
        real, known, hidden = (clip_of(mask, self.axes) for mask in (self.gaps, self.known, self.hidden))
        errors = np.subtract(clip_of(restored, self.axes)[hidden], clip_of(given, self.axes)[hidden], dtype=np.float64)
        squares = _class_means(_classes(known & ~hidden, np.flatnonzero(hidden)), errors**2)
        places = np.flatnonzero(real)
        if places.size > SURVEYED:
            places = np.sort(np.random.default_rng(0).choice(places, SURVEYED))
        mean_square = squares[_classes(known, places)].mean()
        return Estimate.of(mean_square, errors.size, errors.size / int(np.count_nonzero(known)), data_range)


def _any_channel(mask: Mask) -> Mask:
    """`any` along the last axis, on which NumPy's own is slow when it is short."""
    return np.einsum("...c->...", mask)


def _hidden(missing: Mask, known: Mask, share: float, rng: np.random.Generator) -> Mask:
    """Pixels that lost every channel are imitated apart: even where they are rare, they hold most of the error."""
    available, seen = int(np.count_nonzero(known)), _any_channel(known)
    partly = missing & seen[..., None]
    whole = _any_channel(missing) & ~seen
    each = share / max(int(whole.any()) + int(partly.any()), 1)
    hidden = np.zeros_like(known)
    if whole.any():
        hidden |= known & gaps.imitation(whole, seen, max(1, round(each * np.count_nonzero(seen))), rng)[..., None]
    if partly.any():
        hidden |= gaps.imitation(partly, known & ~hidden, max(1, round(each * available)), rng)
    if not 0 < np.count_nonzero(hidden) < available:
        raise InputError("too few samples are known to hide some and restore from the rest; leave the hold-out out")
    return hidden


def _classes(known: Mask, samples: NDArray) -> tuple[NDArray, NDArray]:
    """The depth and isolation of unknown samples. Depth 0 is for those whose pixel has another channel known."""
    seen = _any_channel(known)
    places = np.unravel_index(samples // known.shape[-1], seen.shape)
    blind = ~seen[places]
    return blind * (1 + gaps.depth(seen, places)), blind * gaps.isolation(seen, places)


def _class_means(classes: tuple[NDArray, NDArray], values: NDArray) -> NDArray:
    """The mean for each depth and isolation. A depth that was never hidden takes its neighbours' mean."""
    shape = (gaps.DEPTHS + 1, 4)
    flat = np.ravel_multi_index(classes, shape)
    counts, sums = (np.bincount(flat, weights, shape[0] * shape[1]).reshape(shape) for weights in (None, values))
    met = np.flatnonzero(counts.sum(1))
    by_depth = np.interp(np.arange(shape[0]), met, sums.sum(1)[met] / counts.sum(1)[met])
    return (sums + PRIOR * by_depth[:, None]) / (counts + PRIOR)
