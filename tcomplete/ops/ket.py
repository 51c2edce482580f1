"""Ket augmentation: a picture as a tensor of high order, with one mode for each scale."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import log, prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.multilinear import Shape


@cache
def _factors(size: int, levels: int, side: int) -> Shape:
    """One factor for each level, largest first, whose product covers `size`: close to equal, with little to spare."""
    choices = combinations_with_replacement(range(2 * side, 0, -1), levels)
    return min((c for c in choices if prod(c) >= size), key=lambda c: prod(c) / size + 0.2 * np.log(c).var())


@dataclass(frozen=True)
class Ket:
    """Cuts a picture into about `side` × `side` tiles, those tiles again, and so on: coarse modes come first.

    Rows are axis `at` of `source` and columns the next. The other axes keep their places before and after them.
    """

    source: Shape
    at: int
    side: int

    @property
    def _grid(self) -> tuple[Shape, Shape]:
        height, width = self.source[self.at : self.at + 2]
        levels = max(2, round(log(max(height, width), self.side)))
        return _factors(height, levels, self.side), _factors(width, levels, self.side)

    def _around(self, *middle: int) -> Shape:
        return (*self.source[: self.at], *middle, *self.source[self.at + 2 :])

    @property
    def shape(self) -> Shape:
        return self._around(*(a * b for a, b in zip(*self._grid, strict=True)))

    def _order(self) -> list[int]:
        """The transposition that pairs each row digit with the column digit of the same scale."""
        levels = len(self._grid[0])
        pairs = [self.at + level + half for level in range(levels) for half in (0, levels)]
        return [*range(self.at), *pairs, *range(self.at + 2 * levels, len(self.source) + 2 * levels - 2)]

    def fold(self, x: NDArray, fill: float) -> NDArray:
        """The augmented tensor. A size that has no small factors is padded with `fill`."""
        rows, columns = self._grid
        grown = np.full(self._around(prod(rows), prod(columns)), fill, x.dtype)
        grown[tuple(map(slice, self.source))] = x
        return grown.reshape(self._around(*rows, *columns)).transpose(self._order()).reshape(self.shape)

    def unfold(self, x: NDArray) -> NDArray:
        """The inverse of `fold`."""
        rows, columns = self._grid
        digits = x.reshape(self._around(*(digit for pair in zip(rows, columns, strict=True) for digit in pair)))
        grown = digits.transpose(np.argsort(self._order())).reshape(self._around(prod(rows), prod(columns)))
        return np.ascontiguousarray(grown[tuple(map(slice, self.source))])
