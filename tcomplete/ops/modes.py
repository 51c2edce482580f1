"""Unfoldings and mode products."""

from tcomplete.ops.backend import Array, namespace


def unfold(x: Array, mode: int) -> Array:
    """The matrix whose rows run along `mode`; the other modes keep their order."""
    xp = namespace(x)
    return xp.reshape(xp.moveaxis(x, mode, 0), (x.shape[mode], -1))


def fold(matrix: Array, mode: int, shape: tuple[int, ...]) -> Array:
    """The inverse of `unfold`. The size of `mode` is taken from the matrix."""
    xp = namespace(matrix)
    return xp.moveaxis(xp.reshape(matrix, (matrix.shape[0], *shape[:mode], *shape[mode + 1 :])), 0, mode)


def mode_product(x: Array, matrix: Array, mode: int) -> Array:
    """x ×ₙ matrix, C-contiguous and with no transposed copy of `x`."""
    xp = namespace(x)
    shape = (*x.shape[:mode], matrix.shape[0], *x.shape[mode + 1 :])
    if mode == x.ndim - 1:
        return xp.reshape(xp.reshape(x, (-1, x.shape[mode])) @ matrix.mT, shape)
    return xp.reshape(matrix @ xp.reshape(x, (*x.shape[: mode + 1], -1)), shape)
