"""Stripes: columns of one channel that are offset, or dead, from the top of a picture to the bottom."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

WINDOW = 9
VISIBLE = 0.04
FEWEST_ROWS = 16


def dead_columns(clip: NDArray) -> NDArray[np.bool_]:
    """(frames, 1, columns, channels): constant columns, in a few channels only, between columns that vary."""
    constant = np.ptp(clip, axis=1, keepdims=True) == 0
    isolated = ~median_filter(constant, (1, 1, WINDOW, 1))
    return constant & isolated & ~constant.all(axis=-1, keepdims=True) & (clip.shape[1] >= FEWEST_ROWS)


def _steps(clip: NDArray) -> NDArray:
    """The median over the rows of each column's difference from the one before."""
    return np.median(np.diff(clip, axis=2, prepend=clip[:, :, :1]), axis=1, keepdims=True)


def column_offsets(clip: NDArray) -> NDArray:
    """(frames, 1, columns, channels): by how much each column stands out from those near it, in most rows."""
    profile = np.cumsum(_steps(clip), axis=2)
    offsets = np.zeros_like(profile)
    for _ in range(3):  # each round takes more stripes out of the running median
        offsets = profile - median_filter(
            profile - offsets * (np.abs(offsets) > VISIBLE / 2), (1, 1, WINDOW, 1), mode="mirror"
        )
    return offsets


def is_striped(clip: NDArray) -> bool:
    """Whether many columns are offset by the same amount in each quarter of the rows, some up and some down.

    A real line changes its contrast with what lies behind it, and real lines of both signs are few.
    """
    if clip.shape[1] < FEWEST_ROWS:
        return False
    quarters = np.stack([_steps(part) for part in np.array_split(clip, 4, axis=1)])
    step, offsets = np.abs(np.median(quarters, axis=0)), column_offsets(clip)
    edge = (step > VISIBLE) & (np.ptp(quarters, axis=0) < step)
    steady = edge & np.roll(edge, -1, axis=2) & (np.abs(offsets) > VISIBLE)
    fewer = min(np.count_nonzero(steady & (offsets > 0)), np.count_nonzero(steady & (offsets < 0)))
    return bool(fewer >= max(2 * min(clip.shape[-1], 3), 0.004 * offsets.size))


def significant(offsets: NDArray, error: NDArray | float) -> NDArray:
    """Offsets with those that noise of standard `error` would explain set to zero."""
    return offsets * (np.abs(offsets) > 3 * error)
