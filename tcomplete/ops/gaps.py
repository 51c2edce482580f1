"""The shapes of gaps: imitating them on known samples, and telling how hard each place in them is to fill."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

PIECE = 24
"""Thin lines are imitated in pieces of this length, so that a small share still samples the whole picture."""

RADII = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64)

DEPTHS = 5 + len(RADII)


def imitation(missing: Mask, known: Mask, wanted: int, rng: np.random.Generator) -> Mask:
    """About `wanted` known samples, in the shapes of the missing ones. The first axes are frames, rows and columns.

    The mask is laid over the known samples at random shifts, and cut into cells about the size of its shapes. Cells are
    taken at random until there is enough.
    """
    grains = np.array([grain(missing, axis) for axis in range(missing.ndim)])
    grains[1:3] = np.minimum(grains[1:3], max(PIECE, 4 * grains[1:3].min()))
    hidden, left = np.zeros_like(missing), wanted
    for _ in range(12):
        moved = np.roll(missing, rng.integers(missing.shape), range(missing.ndim)) & known & ~hidden
        places = np.nonzero(moved)
        counts_along = np.ceil(missing.shape / grains).astype(np.intp)
        cells = np.ravel_multi_index(
            [(at / size).astype(np.intp) for at, size in zip(places, grains, strict=True)], counts_along
        )
        counts = np.bincount(cells)
        order = rng.permutation(np.flatnonzero(counts))
        taken = np.zeros(counts.size, bool)
        taken[order[np.cumsum(counts[order]) - counts[order] < left]] = True
        hidden[moved] = taken[cells]
        if (left := wanted - int(np.count_nonzero(hidden))) <= 0.1 * wanted:
            break
    return hidden


def grain(missing: Mask, axis: int) -> float:
    """The length over which the mask stays alike along an axis: 1 for independent samples."""
    share, flips = np.count_nonzero(missing) / missing.size, np.diff(missing, axis=axis)
    if not flips.any():
        return float(missing.shape[axis])
    length = 4 * share * (1 - share) * flips.size / np.count_nonzero(flips) - 1
    return float(length) if length > 1.5 else 1.0


def depth(seen: Mask, places: tuple[NDArray, ...]) -> NDArray[np.intp]:
    """How far some unseen pixels lie from the seen ones of their frame, in classes from 0 to `DEPTHS` - 1.

    The first four classes touch 7 or 8, 5 or 6, 3 or 4, and 1 or 2 seen pixels. The others lie within each of `RADII`.
    """
    frame, row, column = places
    sums = np.pad(seen.cumsum(1, np.int32).cumsum(2, np.int32), ((0, 0), (1, 0), (1, 0)))

    def around(radius: int) -> NDArray:
        top, left = np.maximum(row - radius, 0), np.maximum(column - radius, 0)
        bottom, right = np.minimum(row + radius + 1, seen.shape[1]), np.minimum(column + radius + 1, seen.shape[2])
        return sums[frame, bottom, right] - sums[frame, top, right] - sums[frame, bottom, left] + sums[frame, top, left]

    return (8 - around(1)) // 2 + sum(around(radius) == 0 for radius in RADII)


def isolation(seen: Mask, places: tuple[NDArray, ...]) -> NDArray[np.intp]:
    """How little other frames show of some pixels: 0 if both neighbours do, 1 if one does, 2 if another, 3 if none."""
    frame, row, column = places
    padded = np.pad(seen, ((1, 1), (0, 0), (0, 0)))
    return 3 - seen.max(0)[row, column].astype(np.intp) - padded[frame, row, column] - padded[frame + 2, row, column]
