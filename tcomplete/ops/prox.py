"""Proximal maps of the ℓ₁ and nuclear norms."""

from tcomplete.ops import lapack
from tcomplete.ops.backend import Array, adjoint, namespace, norm, on_host
from tcomplete.ops.modes import fold, unfold


def soft(x: Array, threshold: float) -> Array:
    """Move each entry toward zero by `threshold`."""
    return x - namespace(x).clip(x, -threshold, threshold)


def eigh(stack: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, and eigenvectors in columns, of each Hermitian matrix in a stack."""
    return lapack.eigh(stack) if on_host(stack) else namespace(stack).linalg.eigh(stack)


def svt(a: Array, threshold: float) -> Array:
    """Singular value thresholding of each matrix in a stack, through the Gram matrix of its short side."""
    xp = namespace(a)
    if a.shape[-2] > a.shape[-1]:
        return svt(a.mT, threshold).mT
    if norm(a) <= threshold:
        return xp.zeros_like(a)
    squares, u = eigh(a @ adjoint(a))
    gain = 1 - threshold / xp.sqrt(xp.clip(squares, threshold**2, None))
    return (u * gain[..., None, :]) @ adjoint(u) @ a


def mode_svt(x: Array, mode: int, threshold: float) -> Array:
    """Singular value thresholding of one unfolding."""
    return fold(svt(unfold(x, mode), threshold), mode, x.shape)
