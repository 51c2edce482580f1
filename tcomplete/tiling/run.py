"""One method applied to one source: whole, or tile by tile with all that comes from the data settled once."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.clips import clip_of
from tcomplete.ops.tables import is_table
from tcomplete.scale import Scale
from tcomplete.solver import RESTORE, Method, Observer, Progress, Solution
from tcomplete.solver.method import SINGLE_PRECISION_TOL
from tcomplete.tiling.cuts import scene_cuts
from tcomplete.tiling.cutting import Cutter
from tcomplete.tiling.grid import Blender, Grid, Place
from tcomplete.tiling.overview import Overview
from tcomplete.tiling.part import Part, resolve_part, solve_part
from tcomplete.tiling.pool import Pool, pool
from tcomplete.tiling.resources import Resources
from tcomplete.tiling.sizing import Sizing
from tcomplete.tiling.source import Source
from tcomplete.tiling.survey import Survey
from tcomplete.windows import Window, within

EXACT_SAMPLES = 1 << 20
"""Continuous float64 data up to this size is solved tightly by default: it may well be exactly low-rank."""

TOLD = 4
"""How many scenes a message describes."""

Piece = tuple[Window, NDArray]
"""A part of the result, in the input's type."""


@dataclass(frozen=True)
class Tiling:
    """How an input was cut up."""

    shape: tuple[int, ...]
    """Of the largest tile."""
    tiles: int
    solved: int
    """The tiles in which there was something to do."""
    scene_cuts: tuple[int, ...]
    """The first frame of each scene but the first, counted from 0."""

    def __str__(self) -> str:
        text = f"{self.tiles} overlapping tiles of up to {'×'.join(map(str, self.shape))}"
        text += f", of which {self.tiles - self.solved} need no work" * (self.solved < self.tiles)
        return text + f"; no tile crosses a scene cut ({len(self.scene_cuts)} found)" * bool(self.scene_cuts)


class TileProgress(Progress):
    """The last iteration of a tile that is finished."""

    tile: int
    tiles: int


class _Tile(NamedTuple):
    place: Place
    samples: NDArray
    wanted: NDArray
    guess: NDArray | None
    """Its estimate, if it holds nothing known."""


class Run:
    """Creating it surveys the source, and `pieces` does the work. The attributes then tell how it went."""

    def __init__(
        self, method: Method, source: Source, seed: int, resources: Resources, like: "Run | None" = None
    ) -> None:
        """Other planes of the same video take their range and their scenes from a run that they are `like`."""
        start = time.perf_counter()
        self._source, self._resources = source, resources
        self._sizing = Sizing(source, method, resources)
        self._cuts: list[int]
        self._grid, self._cuts = self._layout(method, like._cuts if like else None)
        self._survey = survey = Survey.of(source, self._grid)
        self._scale: Scale = Scale.of(survey.values, method.centre)
        if like and (ratio := self._scale.span / like._scale.span) < 1:
            self._scale = Scale(self._scale.offset, like._scale.span, like._scale.quantum, self._scale.floor * ratio)
        self._cutter = Cutter(source, self._grid, survey, self._scale, seed, resources.device)
        self._active = [place for place in self._grid if survey.wanted[place]]
        small = prod(source.shape) <= EXACT_SAMPLES
        self.method = method.with_accuracy(source.samples.dtype == np.float64 and not self._scale.quantum and small)
        self.tiling = None
        if len(self._grid) > 1:
            self.tiling = Tiling(self._grid.largest, len(self._grid), len(self._active), tuple(self._cuts))
        self.history: list[Progress] = []
        """Of the tile that took the most iterations."""
        self.converged = True
        self._settled: list[tuple[int, Method]] = []
        """Each method that was settled on, and its first frame."""
        self.seconds = time.perf_counter() - start

    @property
    def telling(self) -> Window:
        """A tile that stands for the whole."""
        return self._grid.window(self._survey.telling(1)[0])

    def _layout(self, method: Method, cuts: list[int] | None) -> tuple[Grid, list[int]]:
        source, is_picture = self._source, (method.tol or 1) >= SINGLE_PRECISION_TOL
        longest = self._sizing.longest(is_picture)
        if is_picture and longest != source.shape and self._resources.tile == "auto" and _is_table(source):
            longest = self._sizing.longest(is_picture := False)
        if cuts is None:
            cuts = scene_cuts(source) if is_picture and self._resources.tile != "off" else []
            cuts = [] if cuts and _is_table(source) else cuts
        return Grid.of(source.shape, source.axes, longest, cuts), cuts

    def pieces(self, progress: Observer | None = None) -> Generator[Piece, None, None]:
        """The parts of the result that differ from the input. None overlaps another, and the first axis only rises."""
        start, shape = time.perf_counter(), self._grid.largest
        limits = self._sizing.lanes(shape, len(self._active)), self._sizing.waiting(shape)
        with pool(self._resources, *limits, None if self.tiling else progress) as workers:
            blender = Blender(self._grid, set(self._active))
            for done, (tile, solution) in enumerate(workers.in_order(self._tasks(workers)), 1):
                piece = self._finished(tile, self._estimate(tile, solution), blender)
                if progress and self.tiling and solution and solution.history:
                    now = TileProgress(*solution.history[-1])
                    now.tile, now.tiles = done, len(self._active)
                    progress(now)
                self.seconds += time.perf_counter() - start
                yield piece
                start = time.perf_counter()
        if len({method.reason for _, method in self._settled}) > 1:
            self.method = replace(self.method, reason=self._reasons())

    def _reasons(self) -> str:
        told = [f"from frame {frame + 1}: {method.reason}" for frame, method in self._settled[:TOLD]]
        return " | ".join(told + [f"and {len(self._settled) - TOLD} more"] * (len(self._settled) > TOLD))

    def _with_methods(self, workers: Pool) -> Iterator[tuple[Place, Method]]:
        """Each active tile, and the method to run on it. The noise of a video is measured anew as it goes on."""
        asked, source = self.method, self._source
        renews = asked.surveyed_samples and source.is_video and source.axes[0] == "T"
        for _, run in groupby(self._active, lambda place: place[0] if renews else 0):
            places = list(run)
            frame = self._grid.window(places[0])[0].start
            method = self._resolved(workers, asked, places) if self.tiling else asked
            if self._settled and frame not in self._cuts:
                method = method.following(self._settled[-1][1])
            if not self._settled or method is not self._settled[-1][1]:
                self._settled.append((frame, method))
            yield from ((place, method) for place in places)

    def _resolved(self, workers: Pool, asked: Method, places: list[Place]) -> Method:
        """Settled on a part as large as a tile, since options such as a penalty depend on the size."""

        def on(part: Part) -> Method:
            return workers.call(resolve_part, asked, part, workers.threads)

        if asked.task == RESTORE:
            return on(self._cutter.tile(self._survey.telling(1)[0]))
        # A noise level does not, and is best measured all over the picture.
        samples = asked.surveyed_samples
        if samples and (method := on(self._cutter.sampler(places, samples))).surveyed_samples:
            return method
        return on(self._cutter.tile_of_strips(places))

    def _tasks(self, workers: Pool) -> Iterator[tuple[_Tile, Callable[[], Solution] | None]]:
        source, overview = self._source, None
        for place, method in self._with_methods(workers):
            overview = overview or Overview(source, self._grid, self._scale, self._survey.known, method.stacked_frames)
            window = self._grid.window(place)
            tile = _Tile(place, source.samples[window], source.wanted[window], None)
            if not self._survey.known[place]:
                yield tile._replace(guess=overview.at(place)), None
                continue
            part, inside = self._cutter.tile(place), self._cutter.inside(window)
            if self.tiling and method.task == RESTORE and (found := overview.anchors(place, source.unknown[window])):
                rim = (found[0] & tile.wanted)[inside]
                part = replace(part, anchors=(rim, found[1][inside][rim]))
            yield tile, partial(solve_part, method, part, workers.threads, workers.observer)

    def _estimate(self, tile: _Tile, solution: Solution | None) -> NDArray:
        """A tile in unit terms, to be written to."""
        if solution is None:
            assert tile.guess is not None
            return tile.guess
        self.method, self.converged = solution.method, self.converged and bool(solution.converged)
        self.history = max(self.history, solution.history, key=len)
        estimate = np.zeros(tile.samples.shape, solution.estimate.dtype)
        estimate[self._cutter.inside(self._grid.window(tile.place))] = solution.estimate
        return estimate

    def _finished(self, tile: _Tile, estimate: NDArray, blender: Blender) -> Piece:
        core = self._grid.core(tile.place)
        own = within(core, self._grid.window(tile.place))
        estimate = blender.add(tile.place, estimate)
        if self.method.dithers and tile.samples.dtype.kind != "f":
            estimate = estimate + _dither(core, self._source.axes) / self._scale.span
        samples = self._scale.from_unit(estimate, tile.samples.dtype)
        kept = ~tile.wanted[own]
        if self.method.task != RESTORE and samples.itemsize > 2:  # the way to unit terms and back would round these
            kept = kept | (estimate == self._scale.hiding(tile.samples[own], kept, estimate.dtype))
        np.copyto(samples, tile.samples[own], where=kept)
        return core, samples


def _dither(window: Window, axes: str) -> NDArray:
    """Offsets from −1/2 to 1/2 that are evenly spread over any small area, by steps of the plastic number's powers."""
    places = np.ogrid[window]
    return (0.75488 * places[axes.index("W")] + 0.56984 * places[axes.index("H")]) % 1 - 0.5


def _is_table(source: Source) -> bool:
    """Whether the middle of the data is low-rank but not smooth. Such data has no neighbourhoods to be cut into."""
    sides = {"H": 256, "W": 256, "C": 4, "B": 16}
    lengths = [min(size, sides.get(letter, 1)) for size, letter in zip(source.shape, source.axes, strict=True)]
    starts = [(size - length) // 2 * (length > 1) for size, length in zip(source.shape, lengths, strict=True)]
    window = tuple(slice(start, start + length) for start, length in zip(starts, lengths, strict=True))
    samples, unknown = (clip_of(array[window], source.axes)[0] for array in (source.samples, source.unknown))
    return is_table(np.ma.array(np.where(unknown, 0, samples), np.float64, mask=unknown))
