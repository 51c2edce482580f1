"""The array namespace: NumPy on the CPU, or any library that follows the array API."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""An array of NumPy or of another array-API library."""


def on_host(x: Array) -> bool:
    """Whether `x` is a NumPy array, for which threads and SciPy's faster kernels apply."""
    return isinstance(x, np.ndarray)


def namespace(x: Array) -> Any:
    if on_host(x):
        return np
    from array_api_compat import array_namespace

    return array_namespace(x)


def norm(x: Array) -> float:
    """The Frobenius norm."""
    return float(np.vdot(x, x).real) ** 0.5 if on_host(x) else float(namespace(x).linalg.vector_norm(x))


def inner(a: Array, b: Array) -> float:
    """The sum of the products of matching entries of two real arrays."""
    return float(np.vdot(a, b) if on_host(a) else namespace(a).sum(a * b))


def adjoint(a: Array) -> Array:
    """The conjugate transpose of each matrix in a stack."""
    xp = namespace(a)
    return xp.conj(a).mT if xp.isdtype(a.dtype, "complex floating") else a.mT
