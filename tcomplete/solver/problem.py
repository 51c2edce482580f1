"""What a method is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from tcomplete.axes import inverse, permutation
from tcomplete.ops.backend import Array, namespace, norm, on_host

FLATTEST = 0.1
"""An iterate's contrast counts as at least this share of its size, so that a run toward a constant can converge."""

NEGLIGIBLE = 1e-7
"""An iterate counts as at least this share of the data's size, so that a run toward zero can converge."""


def _transposed(x: Array, order: tuple[int, ...]) -> Array:
    moved = namespace(x).permute_dims(x, order)
    return np.ascontiguousarray(moved) if on_host(x) else moved


@dataclass(frozen=True)
class Problem:
    """Damaged data in unit terms. A method reads it and never writes to it."""

    data: Array
    """C-contiguous floats with a range of about 1, and 0 where missing."""
    axes: str
    missing: Array
    """Booleans of the data's shape. Denoising has them too, for NaN and nodata."""
    quantum: float = 0.0
    """The spacing of the data's levels; 0 for continuous values."""
    seed: int = 0
    floor: float = 0.0
    """The darkest value, outliers aside."""

    def rng(self) -> np.random.Generator:
        """A fresh generator: the only source of randomness that a method may use."""
        return np.random.default_rng(self.seed)

    def reset(self, x: Array) -> Array:
        """`x` with the known samples put back."""
        return namespace(self.data).where(self.missing, x, self.data)

    def mean_filled(self) -> Array:
        """The data with the mean of the known samples in place of the missing ones."""
        xp = namespace(self.data)
        known = max(int(xp.count_nonzero(~self.missing)), 1)
        return self.reset(float(xp.sum(self.data)) / known)

    @cached_property
    def _negligible(self) -> float:
        return NEGLIGIBLE * norm(self.data) or 1.0

    def relative(self, distance: float, x: Array) -> float:
        """A distance as a share of the contrast of the iterate `x`: its norm about its mean."""
        size, mean_part = norm(x), float(namespace(x).sum(x)) ** 2 / prod(x.shape)
        contrast = max(size**2 - mean_part, (FLATTEST * size) ** 2) ** 0.5
        return distance / max(contrast, self._negligible)

    def hiding(self, hidden: Array) -> Self:
        """The same problem with more samples missing, to judge a model on samples that it has not seen."""
        missing = self.missing | hidden
        return replace(self, data=namespace(self.data).where(missing, 0.0, self.data), missing=missing)

    def above_floor(self) -> Self:
        """The same problem, shifted so that its floor is 0."""
        return replace(self, data=namespace(self.data).where(self.missing, 0.0, self.data - self.floor), floor=0.0)

    def arranged(self, layout: str) -> Self:
        """The same problem with its axes sorted into `layout`."""
        order = permutation(self.axes, layout)
        return replace(
            self,
            data=_transposed(self.data, order),
            axes="".join(self.axes[n] for n in order),
            missing=_transposed(self.missing, order),
        )

    def unarrange(self, x: Array, layout: str) -> Array:
        """An array of `arranged(layout)` seen in this problem's own axis order."""
        return namespace(x).permute_dims(x, inverse(permutation(self.axes, layout)))
