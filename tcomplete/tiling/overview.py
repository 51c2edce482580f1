"""A coarse, filled copy of the whole picture, which tells a tile what lies beyond a hole that it cannot see across."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from math import ceil, prod, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.clips import clip_of, from_clip, in_stacks, last
from tcomplete.scale import Scale
from tcomplete.tiling.grid import Grid, Place
from tcomplete.tiling.source import Source
from tcomplete.windows import extent

SAMPLES = 1 << 19
FINEST_CELL = 4

DEEP = 16
"""A pixel this far from every known one in its tile needs to hear from the neighbouring tiles."""

RIM = 2
"""Two rows fix both the value and the slope of a smooth fill."""


def binned(clip: NDArray, unknown: NDArray, cells: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
    """The sum and the count of the known samples in each cell. `cells` gives that of each row, and of each column."""
    rows, columns = (np.flatnonzero(np.diff(line, prepend=-1)) for line in cells)

    def summed(x: NDArray) -> NDArray:
        return np.add.reduceat(np.add.reduceat(x, rows, 1, np.float64), columns, 2)

    return summed(np.where(unknown, 0, clip)), summed(~unknown)


def _deep_rim(unknown: NDArray, goes_on: Sequence[tuple[bool, bool]], by_frame: bool) -> NDArray | None:
    """The samples of a clip that lie deep in a hole, on a side where the picture goes on; None if there are none."""
    deep = None
    for axis, sides in enumerate(goes_on, 1):
        for step in compress((1, -1), sides):
            void: Any = np.moveaxis(unknown, axis, 0)[::step][:DEEP].all(0)
            if not by_frame:
                void = void.all((0, 2), keepdims=True)
            if void.any() and (far := _all_around(void)).any():
                deep = np.zeros(unknown.shape, bool) if deep is None else deep
                np.moveaxis(deep, axis, 0)[::step][:RIM] |= far
    return deep


def _all_around(void: NDArray) -> NDArray:
    padded = np.pad(void, [(0, 0), (DEEP, DEEP), (0, 0)], constant_values=True)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, 2 * DEEP + 1, axis=1).all(-1))


class _Coarse(NamedTuple):
    run: Place
    clip: NDArray
    seen: NDArray
    """(frames, 1, 1, channels): the planes in which anything is known."""


class Overview:
    """Made only when a tile asks for it, and for one run of frames at a time.

    If the method stacks `dates`, a hole in one of them counts, and the overview fills it from the others.
    """

    def __init__(self, source: Source, grid: Grid, scale: Scale, known: Mapping[Place, int], dates: int) -> None:
        self._dates = dates
        self._source, self._grid, self._scale = source, grid, scale
        self._picture = [source.axes.index(letter) for letter in "HW"]
        self._tiles: dict[Place, list[Place]] = {}
        for place in grid:
            if known[place]:
                self._tiles.setdefault(self._run_of(place), []).append(place)
        depth = prod(grid.largest) // prod(grid.largest[n] for n in self._picture)
        self._cell = max(FINEST_CELL, ceil(sqrt(source.size("H") * source.size("W") * depth / SAMPLES)))
        self._last: _Coarse | None = None

    def _run_of(self, place: Place) -> Place:
        return tuple(number for n, number in enumerate(place) if n not in self._picture)

    def anchors(self, place: Place, unknown: NDArray) -> tuple[NDArray, NDArray] | None:
        """The samples at which a tile must meet its neighbours, and `at` for it. None if it needs none."""
        window = self._grid.window(place)
        goes_on = [(window[n].start > 0, window[n].stop < self._source.shape[n]) for n in self._picture]
        rim = _deep_rim(clip_of(unknown, self._source.axes), goes_on, self._dates > 1)
        if rim is None:
            return None
        return self._as_tile(rim & self._coarse(place).seen, place), self.at(place)

    def at(self, place: Place) -> NDArray:
        """A smooth guess at a tile, in unit terms. Frames of which nothing is known take after the nearest others."""
        window, (run, clip, seen) = self._grid.window(place), self._coarse(place)
        if run != self._run_of(place):
            clip = clip[np.flatnonzero(seen.any((1, 2, 3)))[[-1 if run < self._run_of(place) else 0]]]
        for axis, n in enumerate(self._picture, 1):
            clip = _enlarged(clip, axis, (np.arange(window[n].start, window[n].stop) + 0.5) / self._cell - 0.5)
        return self._as_tile(clip, place)

    def _as_tile(self, clip: NDArray, place: Place) -> NDArray:
        """A clip in the axes of a tile. A single frame stands for all."""
        axes, shape = self._source.axes, extent(self._grid.window(place))
        clip = np.broadcast_to(clip, (prod(shape) // clip[0].size, *clip.shape[1:]))
        return from_clip(clip, shape, axes).copy()

    def _coarse(self, place: Place) -> _Coarse:
        run = self._run_of(place)
        nearest = run if run in self._tiles else min(self._tiles, key=lambda at: np.abs(np.subtract(at, run)).sum())
        if self._last is None or self._last.run != nearest:
            self._last = self._filled(nearest)
        return self._last

    def _filled(self, run: Place) -> _Coarse:
        from tcomplete.ops.field import smooth_fills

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
        fills = in_stacks(partial(smooth_fills, tension=3.0, time=0.5, shrink=0.1), means, empty, self._dates)
        filled = last(fills, means).clip(means[~empty].min(), means[~empty].max())
        return _Coarse(run, filled, ~empty.all((1, 2), keepdims=True))


def _enlarged(clip: NDArray, axis: int, positions: NDArray) -> NDArray:
    """Linear interpolation along an axis."""
    share, before = np.modf(positions.clip(0, clip.shape[axis] - 1))
    low, high = (clip.take(before.astype(int) + step, axis, mode="clip") for step in (0, 1))
    return low + share.astype(clip.dtype).reshape(-1, *[1] * (3 - axis)) * (high - low)
