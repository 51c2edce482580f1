"""Singular value thresholding that keeps only the leading values, for a sequence of slowly changing matrices."""

from tcomplete.ops.backend import Array, adjoint, namespace, norm
from tcomplete.ops.prox import left_singular, shrink_along

TRACKED_SHARE = 0.5
"""Above this share of the singular values, finding all of them is as fast."""


def truncated_svt(a: Array, threshold: float, rank: int, start: Array | None) -> tuple[Array, Array | None]:
    """Shrink the `rank` leading singular values of each matrix and drop the rest.

    Also returns a basis to pass as `start` with the next matrices. One step of subspace iteration from it then
    stands in for the full decomposition.
    """
    xp = namespace(a)
    if a.shape[-2] > a.shape[-1]:
        shrunk, start = truncated_svt(a.mT, threshold, rank, start)
        return shrunk.mT, start
    if norm(a) <= threshold:
        return xp.zeros_like(a), start
    if start is None:
        values, u = left_singular(a, threshold)
        values, u = values[..., -rank:], u[..., -rank:]
        return shrink_along(a, values, u, threshold), u if rank <= TRACKED_SHARE * a.shape[-2] else None
    basis = xp.linalg.qr(xp.flip(a @ adjoint(adjoint(start) @ a), axis=-1))[0]
    small = adjoint(basis) @ a
    values, u = left_singular(small, threshold)
    return basis @ shrink_along(small, values, u, threshold), basis @ u
