"""Any array as a clip: (frames, rows, columns, channels)."""

from math import prod

from numpy.typing import NDArray


def as_clip(x: NDArray, axes: str) -> NDArray:
    """A view of a conventionally ordered array: axes before the rows are frames, those after the columns channels."""
    rows = axes.index("H")
    return x.reshape(prod(x.shape[:rows]), *x.shape[rows : rows + 2], -1)
