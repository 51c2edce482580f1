"""Any array as a clip: (frames, rows, columns, channels)."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from math import prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.axes import CONVENTIONAL, inverse, permutation

FEWEST_BANDS = 8


def is_cube(clip: NDArray) -> bool:
    """Whether there are so many channels that the others predict one better than the pixels around it do."""
    return clip.shape[-1] >= FEWEST_BANDS


def as_clip(x: NDArray, axes: str) -> NDArray:
    """A view of a conventionally ordered array: axes before the rows are frames, those after the columns channels."""
    rows = axes.index("H")
    return x.reshape(prod(x.shape[:rows]), *x.shape[rows : rows + 2], -1)


def clip_of(x: NDArray, axes: str) -> NDArray:
    """The same for an array whose axes are in any order."""
    order = permutation(axes, CONVENTIONAL)
    return as_clip(x.transpose(order), "".join(axes[n] for n in order))


def from_clip(clip: NDArray, shape: tuple[int, ...], axes: str) -> NDArray:
    """The reverse of `clip_of`."""
    order = permutation(axes, CONVENTIONAL)
    return clip.reshape([shape[n] for n in order]).transpose(inverse(order))


def channels_differ(missing: NDArray) -> bool:
    """Whether some pixel has lost only part of its channels."""
    return bool((missing != missing[..., :1]).any())


Fills = Callable[[NDArray, NDArray], Iterator[NDArray]]
"""From a clip and its mask, ever better fills."""


def in_stacks(fills: Fills, clip: NDArray, missing: NDArray, dates: int) -> Iterator[NDArray]:
    """Run `fills` with up to `dates` frames at a time stacked as the channels of one; 1 leaves the clip as it is.

    A channel with no known sample gives a model nothing to learn from. It is left out, then interpolated.
    """
    frames = len(clip)
    empty = np.asarray(missing.all(axis=(1, 2)))
    if dates == 1:
        empty = np.broadcast_to(empty.all(axis=0), empty.shape)
        filled = _without_empty(fills, clip, missing)
    elif dates >= frames:
        filled = _as_one_frame(fills, clip, missing)
    else:
        parts = zip(*(np.array_split(x, -(-frames // dates)) for x in (clip, missing)), strict=True)
        filled = iter([np.concatenate([last(_as_one_frame(fills, *part), part[0]) for part in parts])])
    return (_interpolate_planes(x, empty) for x in filled)


def last(fills: Iterator[NDArray], default: NDArray) -> NDArray:
    return deque(chain([default], fills), maxlen=1)[0]


def stacked(clip: NDArray) -> NDArray:
    """One frame that has every frame's channels."""
    return np.ascontiguousarray(np.moveaxis(clip, 0, 2)).reshape(1, *clip.shape[1:3], -1)


def _as_one_frame(fills: Fills, clip: NDArray, missing: NDArray) -> Iterator[NDArray]:
    for x in _without_empty(fills, stacked(clip), stacked(missing)):
        yield np.ascontiguousarray(np.moveaxis(x.reshape(*clip.shape[1:3], len(clip), -1), 2, 0))


def _without_empty(fills: Fills, clip: NDArray, missing: NDArray) -> Iterator[NDArray]:
    seen = ~missing.all(axis=(0, 1, 2))
    if seen.all():
        yield from fills(clip, missing)
        return
    kept = clip.compress(seen, axis=-1), missing.compress(seen, axis=-1)
    for x in fills(*kept) if seen.any() else kept[:1]:
        whole = clip.copy()
        whole[..., seen] = x
        yield whole


def _interpolate_planes(clip: NDArray, empty: NDArray) -> NDArray:
    """Fill the (frame, channel) planes marked `empty` from the nearest frames, or else from the nearest channels."""
    if not empty.any():
        return clip
    clip = clip.copy()
    for channel in range(clip.shape[-1]):
        _interpolate(clip[..., channel], empty[:, channel])
    _interpolate(np.moveaxis(clip, -1, 0), np.asarray(empty.all(axis=0)))
    return clip


def _interpolate(planes: NDArray, empty: NDArray) -> None:
    seen = np.flatnonzero(~empty)
    for plane in np.flatnonzero(empty) if seen.size else ():
        share, before = np.modf(np.interp(plane, seen, np.arange(seen.size)))
        low, high = planes[seen[int(before)]], planes[seen[int(before) + (share > 0)]]
        planes[plane] = low + float(share) * (high - low)
