"""The map of Wang's SSIM, with the values of scikit-image's. Its Gaussian window is applied as matrix products."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

WINDOW, SIGMA = 11, 1.5

BLOCK = 16
"""Outputs of each small product. Larger blocks multiply more zeros."""

_TAPS = np.exp(-0.5 * ((np.arange(WINDOW) - WINDOW // 2) / SIGMA) ** 2)
_BAND = np.array([np.pad(_TAPS / _TAPS.sum(), (n, BLOCK - 1 - n)) for n in range(BLOCK)])


def ssim_map(x: NDArray, y: NDArray) -> NDArray:
    """For two pictures with a range of 1, the SSIM of each window that lies inside them."""
    height, width = (size - WINDOW + 1 for size in x.shape)
    # The variances are differences of squares, which float32 cannot hold far from 0.
    dtype = np.float64 if np.abs(y).max() > 2 else np.float32
    maps = np.zeros((4, *(size + -size % BLOCK + WINDOW - 1 for size in (height, width))), dtype)
    total, difference = maps[:2, : x.shape[0], : x.shape[1]]
    np.add(x, y, out=total)
    np.subtract(x, y, out=difference)
    np.square(maps[:2], out=maps[2:])
    moments = _smoothed(maps)
    np.square(moments[:2], out=moments[:2])
    moments[2:] -= moments[:2]
    # With s = x + y and d = x - y, each factor (2xy + c) / (x² + y² + c) is (s² + 2c - d²) / (s² + 2c + d²).
    moments[0] += 2 * 0.01**2
    moments[2] += 2 * 0.03**2
    factors = (moments[::2] - moments[1::2]) / (moments[::2] + moments[1::2])
    return (factors[0] * factors[1])[:height, :width]


def _smoothed(maps: NDArray) -> NDArray:
    band, span = _BAND.astype(maps.dtype), BLOCK + WINDOW - 1
    rows = band @ sliding_window_view(maps, span, 1)[:, ::BLOCK].swapaxes(2, 3)
    rows = rows.reshape(-1, maps.shape[2])
    both = np.empty((len(rows), maps.shape[2] // BLOCK, BLOCK), maps.dtype)
    np.matmul(sliding_window_view(rows, span, 1)[:, ::BLOCK].swapaxes(0, 1), band.T.copy(), out=both.swapaxes(0, 1))
    return both.reshape(len(maps), -1, both[0].size)
