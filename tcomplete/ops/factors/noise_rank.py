"""The ranks of a signal in white noise, by the optimal hard threshold of Gavish and Donoho (2014)."""

import numpy as np
from numpy.typing import NDArray

from tcomplete.axes import MAX_COLOURS
from tcomplete.ops.factors.multilinear import Shape, product
from tcomplete.ops.factors.singular import leading
from tcomplete.ops.modes import mode_product, unfold


def _singular_values(a: NDArray) -> NDArray:
    wide = (a if a.shape[0] <= a.shape[1] else a.T).astype(np.float64, copy=False)
    return np.linalg.eigvalsh(product(wide, wide.T)).clip(0) ** 0.5


def _threshold(shape: Shape) -> float:
    """For noise of unit variance in a matrix of this shape."""
    beta = min(shape) / max(shape)
    return (max(shape) * (2 * (beta + 1) + 8 * beta / (beta + 1 + (beta**2 + 14 * beta + 1) ** 0.5))) ** 0.5


def _noise(a: NDArray) -> float:
    """The deviation of the noise, from the median singular value."""
    beta = min(a.shape) / max(a.shape)
    return float(np.median(_singular_values(a)) * np.polyval([0.56, -0.95, 1.82, 1.43], beta)) / _threshold(a.shape)


def ranks_above_noise(x: NDArray) -> Shape:
    """Each mode's rank, the last mode first. Cutting one mode leaves less noise to hide the signal in the next."""
    modes = [n for n, size in enumerate(x.shape) if size > MAX_COLOURS] or range(x.ndim)
    sigma = max(min(_noise(unfold(x, n)) for n in modes), 10 * float(np.finfo(x.dtype).eps * np.abs(x).max()))
    for n in reversed(range(x.ndim)):
        a = unfold(x, n)
        values = _singular_values(a)
        rank = np.count_nonzero(values > max(sigma * _threshold(a.shape), 1e-7 * values.max()))
        x = mode_product(x, leading(a, max(int(rank), 1), rough=True).T, n)
    return x.shape
