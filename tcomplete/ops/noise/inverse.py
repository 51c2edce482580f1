"""Inverses of many small positive definite matrices, where a call to LAPACK for each would cost more than the work."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from tcomplete.ops.jit import kernel
from tcomplete.ops.lanes import LANES, load, spread, store


def ridge_inverse(matrices: NDArray, ridge: NDArray | float) -> NDArray[np.float32]:
    """(A + ridge·I)⁻¹ for a stack of positive semi-definite float32 matrices."""
    count, n, _ = matrices.shape
    padded = np.zeros((count, n, -(-n // LANES) * LANES), np.float32)
    padded[..., :n] = matrices
    padded[:, np.arange(n), np.arange(n)] += ridge
    _eliminate(padded.reshape(-1), *padded.shape)
    return padded[..., :n]


@kernel
def _eliminate(a: NDArray, count: int, n: int, width: int) -> None:
    for start in range(0, count * n * width, n * width):
        invert(a, start, n, width)


@kernel
def invert(a: NDArray, start: int, n: int, width: int) -> None:
    """Gauss-Jordan elimination in place, on n rows of whole lanes. A positive definite matrix needs no pivoting."""
    for k in range(n):
        pivot_row = start + k * width
        inverse = np.float32(1) / a[uint64(pivot_row + k)]
        a[uint64(pivot_row + k)] = 1
        for j in range(pivot_row, pivot_row + width, LANES):
            store(a, j, load(a, j) * spread(inverse))
        for row in range(start, start + n * width, width):
            if row != pivot_row:
                entry = a[uint64(row + k)]
                factor = spread(entry)
                for j in range(0, width, LANES):
                    store(a, row + j, load(a, row + j) - factor * load(a, pivot_row + j))
                a[uint64(row + k)] = -entry * inverse
