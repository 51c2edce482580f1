"""Leading singular vectors and values."""

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.backend import Array, namespace, norm
from tcomplete.ops.factors.multilinear import product
from tcomplete.ops.prox import eigh

TRUSTED = 100
"""A Gram matrix resolves a discarded energy down to this many rounding units of the whole."""


def kept(squares: NDArray, budget: float) -> int:
    """How many of the falling `squares` to keep, at least one, so that the rest sum to at most `budget`."""
    return max(1, int(np.count_nonzero(np.cumsum(squares[::-1], dtype=np.float64) > budget)))


def leading(a: NDArray, rank: int | None = None, budget: float = 0.0, *, rough: bool = False) -> NDArray:
    """The leading left singular vectors of `a`: `rank` of them, or the fewest that lose at most `budget` of ‖a‖².

    They come from the Gram matrix of the short side. Unless they may be `rough`, a full SVD takes over where the
    cut falls among values that the Gram matrix has lost to rounding.
    """
    wide = a if a.shape[0] <= a.shape[1] else a.T
    squares, vectors = eigh(product(wide, wide.T))
    squares, vectors = squares[::-1].clip(0), vectors[:, ::-1]
    count = rank or kept(squares, budget)
    lost = squares[count:].sum() if rank else budget
    if not rough and (rank or 0) < len(squares) and lost < TRUSTED * np.finfo(a.dtype).eps * squares.sum():
        vectors, values, _ = np.linalg.svd(
            np.asarray(np.linalg.qr(a.T, mode="r")).T if wide is a else a, full_matrices=False
        )
        return vectors[:, : rank or kept(values**2, budget)]
    vectors = np.ascontiguousarray(vectors[:, :count])
    return vectors if wide is a else np.linalg.qr(a @ vectors)[0]


def polar(a: NDArray) -> NDArray:
    """The matrix with orthonormal columns that is nearest to `a`."""
    u, _, vt = np.linalg.svd(a, full_matrices=False)
    return u @ vt


def spectral_norm(a: NDArray, steps: int = 12) -> float:
    """The largest singular value, from below, by the power method."""
    v = a[np.vecdot(a, a).argmax()]
    for _ in range(steps):
        u = a @ (v / (norm(v) or 1))
        v = (u / (norm(u) or 1)) @ a
    return norm(v)


class Tracked:
    """The leading column space of a matrix that changes slowly, followed by one QR step for each change."""

    def __init__(self, rank: int, rng: np.random.Generator) -> None:
        self._rank, self._rng = rank, rng.spawn(1)[0]  # its own generator, as each may run in its own thread
        self._rows: Array = None

    def split(self, a: Array) -> tuple[Array, Array]:
        """Q with orthonormal columns, and QᵀA."""
        xp = namespace(a)
        if self._rows is None:
            sketch = self._rng.standard_normal((self._rank, a.shape[0]))
            self._rows = xp.asarray(sketch, dtype=a.dtype, device=a.device) @ a
        q = xp.linalg.qr(a @ self._rows.mT)[0]
        self._rows = q.mT @ a
        return q, self._rows

    def approximate(self, a: Array) -> Array:
        """`a` at this rank. The QR step is taken on the shorter side."""
        wide = a.shape[0] <= a.shape[1]
        q, rows = self.split(a if wide else a.mT)
        return q @ rows if wide else rows.mT @ q.mT
