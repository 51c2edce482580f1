"""LAPACK's Hermitian eigensolver, called without the GIL.

`scipy.linalg.eigh` holds the GIL, so threads gain nothing from it, and `numpy.linalg.eigh` works in double precision
whatever its input, at half the speed. This calls the routine that SciPy exports for compiled code.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import LowLevelCallable
from scipy.linalg import cython_lapack

_ROUTINES = {"f": "ssyevd", "d": "dsyevd", "F": "cheevd", "D": "zheevd"}
_PANEL = 64  # extra workspace for each column, which lets LAPACK use its blocked kernels

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _routine(name: str, arguments: int) -> Any:
    exported = LowLevelCallable.from_cython(cython_lapack, name)
    address = _capsule_pointer(exported.function, exported.signature.encode())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def eigh(stack: NDArray) -> tuple[NDArray, NDArray]:
    """Ascending eigenvalues, and eigenvectors in columns, of each Hermitian matrix in a stack."""
    n = stack.shape[-1]
    vectors = np.array(stack.mT, order="C")  # each matrix in Fortran order
    values = np.empty(stack.shape[:-1], stack.real.dtype)
    kinds = [vectors.dtype, values.dtype] if vectors.dtype.kind == "c" else [vectors.dtype]
    spaces = [np.empty(2 * n * n + _PANEL * (n + 80), kind) for kind in kinds] + [np.empty(5 * n + 3, np.intc)]
    workspace = [part for space in spaces for part in (space.ctypes.data, ctypes.byref(ctypes.c_int(space.size)))]
    routine = _routine(_ROUTINES[vectors.dtype.char], 7 + len(workspace))
    order, info = ctypes.byref(ctypes.c_int(n)), ctypes.c_int()
    for matrix, row in zip(vectors.reshape(-1, n, n), values.reshape(-1, n), strict=True):
        routine(b"V", b"L", order, matrix.ctypes.data, order, row.ctypes.data, *workspace, ctypes.byref(info))
        if info.value:
            raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return values, vectors.mT
