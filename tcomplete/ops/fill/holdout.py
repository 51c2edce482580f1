"""Where to judge a model of a clip, and on which samples: a telling window, and damage like the real damage."""

from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.gaps import grain

HELD_OUT = 0.1
"""The share of the known samples to hide."""

NARROWEST = 48
"""A window keeps this many rows, columns and entries of any leading axis, so that it has room for real holes."""

PLACES = 12
WIDE = 16


def window(data: NDArray, missing: NDArray, rows: int, samples: int, rng: np.random.Generator) -> tuple[slice, ...]:
    """About `samples` samples around damage in a detailed place. Axis `rows` is the height; channels stay whole."""
    if data.size <= samples:
        return (slice(None),) * data.ndim

    def telling(where: tuple[slice, ...]) -> float:
        known = ~missing[where]
        share = known.mean()
        return float(min(share, 1 - share, 0.1) * data[where].std(where=known)) if share else 0.0

    flat = missing.reshape(-1)
    step = int(np.count_nonzero(flat)) >> 16 | 1
    gaps = np.flatnonzero(flat[::step]) * step
    rims = [flat.argmax(), flat.argmin()]  # one of them lies on the rim of any hole or collar
    places = [*rng.choice(gaps, min(PLACES, gaps.size)), *rims]
    return max((_around(data.shape, rows, samples, int(place)) for place in places), key=telling)


def _around(shape: tuple[int, ...], rows: int, samples: int, place: int) -> tuple[slice, ...]:
    height, width = shape[rows : rows + 2]
    channels = prod(shape[rows + 2 :])
    smallest = min(height, NARROWEST) * min(width, NARROWEST) * channels
    longest = max(NARROWEST if rows == 1 else 12, int((samples / smallest) ** (1 / max(rows, 1))))
    leading = [min(extent, longest) for extent in shape[:rows]]
    area = max(samples // (prod(leading) * channels), NARROWEST**2)
    tall = min(height, max(isqrt(area), area // width))
    sizes = (*leading, tall, min(width, area // tall), *shape[rows + 2 :])
    starts = np.clip(np.array(np.unravel_index(place, shape)) - np.array(sizes) // 2, 0, np.subtract(shape, sizes))
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


def like_damage(missing: NDArray, rng: np.random.Generator) -> NDArray:
    """Known samples to hide, in the shapes of the missing ones: a model for specks may be no model for holes.

    The mask is laid over itself at random shifts, and cut into cells about the size of its shapes. Cells are
    taken at random until enough is hidden.
    """
    known = np.count_nonzero(~missing)
    cells = np.zeros((), np.intp)
    for axis, extent in enumerate(missing.shape):
        line = (np.arange(extent) / grain(missing, axis)).astype(np.intp)
        cells = cells[..., None] * (line[-1] + 1) + line
    hidden, wanted = np.zeros_like(missing), HELD_OUT * known
    for _ in range(8):
        moved = np.roll(missing, [rng.integers(extent) for extent in missing.shape], range(missing.ndim))
        moved &= ~(missing | hidden)
        counts = np.bincount(cells[moved], minlength=cells.size)
        order = rng.permutation(np.flatnonzero(counts))
        taken = np.zeros(cells.size, bool)
        taken[order[np.cumsum(counts[order]) - counts[order] < wanted]] = True
        hidden |= moved & taken[cells]
        if (wanted := HELD_OUT * known - np.count_nonzero(hidden)) <= 0.2 * HELD_OUT * known:
            break
    if not 0 < np.count_nonzero(hidden) <= known // 2:
        return ~missing & (rng.random(missing.shape) < HELD_OUT)
    return hidden


def has_wide_holes(missing: NDArray) -> bool:
    """Whether the damage of a clip is mostly holes that are both tall and wide, as clouds are."""
    return min(grain(missing, 1), grain(missing, 2)) >= WIDE
