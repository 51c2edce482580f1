"""Halving and doubling an array along some of its axes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def halved(x: NDArray, axes: Iterable[int]) -> NDArray:
    """The sums of pairs. An odd last entry stands alone."""
    for axis in axes:
        x = np.moveaxis(x, axis, 0)
        pairs = x[::2].copy(order="K")
        pairs[: len(x) // 2] += x[1::2]
        x = np.moveaxis(pairs, 0, axis)
    return np.ascontiguousarray(x)


def coarser(planes: NDArray) -> NDArray:
    """The means of 2 × 2 pixels along the last two axes, without an odd last row or column."""
    rows, columns = planes.shape[-2:]
    return halved(planes[..., : rows - rows % 2, : columns - columns % 2], (-2, -1)) * np.float32(0.25)


def finer(planes: NDArray) -> NDArray:
    """Twice the rows and columns, by linear interpolation."""
    for axis in (-1, -2):
        doubled = planes.repeat(2, axis)
        lines, steps = np.moveaxis(doubled, axis, 0), np.moveaxis(np.diff(planes, axis=axis), axis, 0) / 4
        lines[1:-1:2] += steps
        lines[2::2] -= steps
        planes = doubled
    return planes
