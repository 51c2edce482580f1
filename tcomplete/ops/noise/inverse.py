"""Inverses of many small positive definite matrices, where a call to LAPACK for each would cost more than the work."""

import numpy as np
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
    """Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting."""
    for start in range(0, count * n * width, n * width):
        for k in range(n):
            pivot_row = start + k * width
            scale = spread(1 / a[pivot_row + k])
            a[pivot_row + k] = 1
            for j in range(pivot_row, pivot_row + width, LANES):
                store(a, j, load(a, j) * scale)
            for row in range(start, start + n * width, width):
                if row != pivot_row:
                    entry = a[row + k]
                    factor = spread(entry)
                    for j in range(0, width, LANES):
                        store(a, row + j, load(a, row + j) - factor * load(a, pivot_row + j))
                    a[row + k] = -entry * a[pivot_row + k]
