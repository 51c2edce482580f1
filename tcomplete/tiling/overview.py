"""A coarse, filled copy of the whole picture, which tells a tile what lies beyond a hole that it cannot see across."""

from collections.abc import Mapping, Sequence
from math import ceil, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from tcomplete.axes import CONVENTIONAL, inverse, permutation
from tcomplete.masks import other_axes
from tcomplete.ops.clips import as_clip
from tcomplete.scale import Scale
from tcomplete.tiling.grid import Grid, Place
from tcomplete.tiling.source import Source
from tcomplete.windows import Window

SAMPLES = 1 << 19
FINEST_CELL = 4

DEEP = 16
"""A pixel this far from every known one in its tile needs to hear from the neighbouring tiles."""

RIM = 2
"""Two rows fix both the value and the slope of a smooth fill."""


def clip_of(x: NDArray, axes: str) -> NDArray:
    """(frames, rows, columns, channels)."""
    order = permutation(axes, CONVENTIONAL)
    return as_clip(x.transpose(order), "".join(axes[n] for n in order))


def binned(clip: NDArray, unknown: NDArray, cells: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
    """The sum and the count of the known samples in each cell. `cells` gives that of each row, and of each column."""
    rows, columns = (np.flatnonzero(np.diff(line, prepend=-1)) for line in cells)

    def summed(x: NDArray) -> NDArray:
        return np.add.reduceat(np.add.reduceat(x, rows, 1, np.float64), columns, 2)

    return summed(np.where(unknown, 0, clip)), summed(~unknown)


def deep_rim(unknown: NDArray, axes: str, window: Window, shape: Sequence[int]) -> NDArray | None:
    """The samples of a tile that lie on a side where the picture goes on, deep in a hole; None if there are none."""
    picture = [n for n, letter in enumerate(axes) if letter in "HW"]
    deep = np.zeros([unknown.shape[n] for n in picture], bool)
    for side, n in enumerate(picture):
        lines, rims = np.moveaxis(unknown, picture, (0, 1)).swapaxes(0, side), deep.swapaxes(0, side)
        for step, goes_on in ((1, window[n].start > 0), (-1, window[n].stop < shape[n])):
            void = lines[::step][:DEEP].all(tuple(m for m in range(lines.ndim) if m != 1))
            if goes_on and void.any():
                near_known = np.convolve(~void, np.ones(2 * DEEP + 1))[DEEP:-DEEP] > 0
                rims[::step][:RIM] |= ~near_known
    return np.broadcast_to(np.expand_dims(deep, other_axes(axes)), unknown.shape) if deep.any() else None


class Overview:
    """Made only when a tile asks for it, and for one run of frames at a time."""

    def __init__(self, source: Source, grid: Grid, scale: Scale, known: Mapping[Place, int]) -> None:
        self._source, self._grid, self._scale = source, grid, scale
        self._picture = [source.axes.index(letter) for letter in "HW"]
        self._tiles: dict[Place, list[Place]] = {}
        for place in grid:
            if known[place]:
                self._tiles.setdefault(self._run_of(place), []).append(place)
        depth = prod(grid.largest) // prod(grid.largest[n] for n in self._picture)
        self._cell = max(FINEST_CELL, ceil(sqrt(source.size("H") * source.size("W") * depth / SAMPLES)))
        self._last: tuple[Place, NDArray] | None = None

    def _run_of(self, place: Place) -> Place:
        return tuple(number for n, number in enumerate(place) if n not in self._picture)

    def at(self, place: Place) -> NDArray:
        """A smooth guess at a tile, in unit terms. Frames of which nothing is known take after the nearest others."""
        run, window, axes = self._run_of(place), self._grid.window(place), self._source.axes
        nearest = run if run in self._tiles else min(self._tiles, key=lambda at: np.abs(np.subtract(at, run)).sum())
        if self._last is None or self._last[0] != nearest:
            self._last = nearest, self._filled(nearest)
        clip = self._last[1] if nearest == run else self._last[1][[-1 if nearest < run else 0]]
        for axis, n in enumerate(self._picture, 1):
            clip = _enlarged(clip, axis, (np.arange(window[n].start, window[n].stop) + 0.5) / self._cell - 0.5)
        order = permutation(axes, CONVENTIONAL)
        shape = [window[n].stop - window[n].start for n in order]
        frames = prod(shape[: order.index(axes.index("H"))])
        return np.broadcast_to(clip, (frames, *clip.shape[1:])).reshape(shape).transpose(inverse(order)).copy()

    def _filled(self, run: Place) -> NDArray:
        from tcomplete.ops.field import smooth_fill

        source, totals = self._source, None
        for place in self._tiles[run]:
            window = self._grid.window(place)
            cells = [np.arange(window[n].start, window[n].stop) // self._cell for n in self._picture]
            unknown = source.unknown[window]
            unit = self._scale.hiding(source.samples[window], unknown, np.float32)
            found = np.stack(binned(clip_of(unit, source.axes), clip_of(unknown, source.axes), cells))
            if totals is None:
                sides = (ceil(source.size(letter) / self._cell) for letter in "HW")
                totals = np.zeros((*found.shape[:2], *sides, found.shape[-1]), np.float32)
            totals[:, :, cells[0][0] : cells[0][-1] + 1, cells[1][0] : cells[1][-1] + 1] += found
        assert totals is not None
        means, empty = totals[0] / totals[1].clip(1), totals[1] == 0
        return smooth_fill(means, empty, tension=3.0, time=0.5).clip(means[~empty].min(), means[~empty].max())


def _enlarged(clip: NDArray, axis: int, positions: NDArray) -> NDArray:
    """Linear interpolation along an axis."""
    share, before = np.modf(positions.clip(0, clip.shape[axis] - 1))
    low, high = (clip.take(before.astype(int) + step, axis, mode="clip") for step in (0, 1))
    return low + share.astype(clip.dtype).reshape(-1, *[1] * (3 - axis)) * (high - low)
