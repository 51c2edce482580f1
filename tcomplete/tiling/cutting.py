"""Cutting parts out of the source: a tile to solve, or strips from several tiles on which options are settled."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tcomplete.scale import Scale
from tcomplete.tiling.grid import Grid, Place
from tcomplete.tiling.part import Part
from tcomplete.tiling.source import Source
from tcomplete.tiling.survey import Survey
from tcomplete.windows import Window

STRIPS = 4
"""Strips come from at least this many tiles."""

STRIP_WIDTH, STRIP_FRAMES = 64, 3
"""Of the narrow strips on which noise is measured."""


@dataclass(frozen=True)
class Cutter:
    source: Source
    grid: Grid
    survey: Survey
    scale: Scale
    seed: int
    device: str

    def inside(self, window: Window) -> tuple:
        """Bands, rows and columns that are left out whole would only cost time, and pull their neighbours to 0."""
        lines = [line[part] for line, part in zip(self.survey.occupied, window, strict=True)]
        return (...,) if all(line.all() for line in lines) else np.ix_(*lines)

    def tile(self, place: Place, **narrowed: slice) -> Part:
        """A tile, or those of its entries that are given for some axes."""
        source, sides = self.source, zip(self.grid.window(place), self.source.axes, strict=True)
        lines = (range(side.start, side.stop)[narrowed.get(letter, slice(None))] for side, letter in sides)
        window = tuple(slice(line.start, line.stop) for line in lines)
        inside = self.inside(window)
        samples, unknown = source.samples[window][inside], source.unknown[window][inside]
        return Part(samples, unknown, source.axes, self.scale, self.seed, self.device)

    def tile_of_strips(self, places: list[Place]) -> Part:
        """A part as large as a tile, made of several."""
        width = max(self.grid.largest[self.source.axes.index("W")] // STRIPS, 1)
        strips = enumerate(self.survey.telling(STRIPS, places))
        return self._joined([self.tile(place, W=slice(n * width, (n + 1) * width)) for n, place in strips])

    def sampler(self, places: list[Place], samples: int) -> Part:
        """A few frames of one tile, in which stripes show, and beside it strips of about twice as many `samples`."""
        if len(places) == 1:
            return self.tile(places[0])
        sizes = dict(zip(self.source.axes, self.grid.largest, strict=True))
        frames = {"T": slice(1, 1 + STRIP_FRAMES)} if sizes.get("T", 0) > 2 * STRIP_FRAMES + 1 else {}
        column = prod(sizes.values()) // sizes["W"] * (STRIP_FRAMES / sizes["T"] if frames else 1)
        first, *others = self.survey.telling(1 + max(STRIPS, int(2 * samples / column / STRIP_WIDTH)), places)
        across = max(sizes["W"] // STRIP_WIDTH, 1)
        spots = dict.fromkeys((place, n % across * STRIP_WIDTH) for n, place in enumerate(others) if place != first)
        strips = [self.tile(place, W=slice(left, left + STRIP_WIDTH), **frames) for place, left in spots]
        return self._joined([self.tile(first, **frames), *strips])

    def _joined(self, parts: list[Part]) -> Part:
        """Side by side. Columns stay whole, as stripes run along them."""
        parts = [part for part in parts if part.samples.size] or parts[:1]
        across, sizes = self.source.axes.index("W"), np.min([part.samples.shape for part in parts], axis=0)
        common = tuple(slice(None if axis == across else size) for axis, size in enumerate(sizes))
        samples = np.concatenate([part.samples[common] for part in parts], across)
        unknown = np.concatenate([part.unknown[common] for part in parts], across)
        return parts[0] if unknown.mean() > 0.9 else replace(parts[0], samples=samples, unknown=unknown)
