"""Ket augmentation: a picture as a tensor of high order, with one mode for each scale."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import log, prod

import numpy as np

from tcomplete.axes import inverse
from tcomplete.ops.backend import Array, namespace
from tcomplete.ops.factors.multilinear import Shape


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

    def _order(self) -> Shape:
        """The transposition that pairs each row digit with the column digit of the same scale."""
        levels = len(self._grid[0])
        pairs = [self.at + level + half for level in range(levels) for half in (0, levels)]
        return (*range(self.at), *pairs, *range(self.at + 2 * levels, len(self.source) + 2 * levels - 2))

    def _picture(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.source))

    def fold(self, x: Array, fill: float) -> Array:
        """The augmented tensor. A size that has no small factors is padded with `fill`."""
        xp, (rows, columns) = namespace(x), self._grid
        grown = xp.full(self._around(prod(rows), prod(columns)), fill, dtype=x.dtype, device=x.device)
        grown[self._picture()] = x
        digits = xp.reshape(grown, self._around(*rows, *columns))
        return xp.reshape(xp.permute_dims(digits, self._order()), self.shape)

    def unfold(self, x: Array) -> Array:
        """The inverse of `fold`."""
        xp, (rows, columns) = namespace(x), self._grid
        digits = xp.reshape(x, self._around(*(digit for pair in zip(rows, columns, strict=True) for digit in pair)))
        grown = xp.reshape(xp.permute_dims(digits, inverse(self._order())), self._around(prod(rows), prod(columns)))
        return xp.asarray(grown[self._picture()], copy=True)
