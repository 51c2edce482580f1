"""The Tucker format: a core multiplied by a matrix along each mode. The blocks are the matrices, then core[None]."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.axes import MAX_COLOURS
from tcomplete.ops.factors.multilinear import Blocks, Shape, energy, product
from tcomplete.ops.factors.singular import leading
from tcomplete.ops.modes import mode_product, unfold


def feasible(shape: Shape, ranks: Shape) -> Shape:
    """`ranks` cut to what a tensor of this shape can have: no rank exceeds its mode, or the product of the others."""
    ranks = tuple(map(min, shape, ranks))
    return tuple(min(rank, prod(ranks) // rank) for rank in ranks)


def shapes(shape: Shape, ranks: Shape) -> list[Shape]:
    return [*zip(shape, ranks, strict=True), (1, *ranks)]


def multiply(x: NDArray, matrices: Sequence[NDArray | None]) -> NDArray:
    """x ×₁ M₁ ×₂ M₂ …, skipping each None, in the order that needs the fewest operations."""
    given = [(n, m) for n, m in enumerate(matrices) if m is not None]
    for n, matrix in sorted(given, key=lambda item: 1 / item[1].shape[1] - 1 / item[1].shape[0]):
        shape = (*x.shape[:n], len(matrix), *x.shape[n + 1 :])
        after = prod(shape[n + 1 :])
        if n == 0:
            x = product(matrix, x.reshape(len(x), -1))
        elif after == 1:
            x = product(x.reshape(-1, x.shape[n]), matrix.T)
        elif after <= MAX_COLOURS:  # two transpositions beat a stack of very narrow products
            lines = _swapped(x.reshape(-1, x.shape[n], after)).reshape(-1, x.shape[n])
            x = _swapped(product(lines, matrix.T).reshape(-1, after, len(matrix)))
        else:
            x = mode_product(x, matrix, n)
        x = x.reshape(shape)
    return x


def _swapped(stack: NDArray) -> NDArray:
    """A contiguous copy with each matrix transposed. NumPy's own is slow if the rows come out short."""
    if stack.shape[1] > MAX_COLOURS:
        return np.ascontiguousarray(stack.mT)
    return np.stack(np.unstack(stack, axis=1), axis=-1)


def project(x: NDArray, factors: Sequence[NDArray], skip: int | None = None) -> NDArray:
    """x multiplied by the transpose of each factor but that of mode `skip`."""
    return multiply(x, [None if n == skip else u.T for n, u in enumerate(factors)])


def full(blocks: Blocks) -> NDArray:
    return multiply(blocks[-1][0], blocks[:-1])


def contractions(x: NDArray, blocks: Blocks, which: Iterable[int]) -> Iterator[NDArray]:
    # A mode that is done stays projected, so all blocks together take two passes over x.
    done: list[int] = []
    for n in which:
        x = multiply(x, [blocks[m].T if [m] == done[-1:] else None for m in range(x.ndim)])
        projected = multiply(x, [None if m == n or m in done else blocks[m].T for m in range(x.ndim)])
        yield projected[None] if n == x.ndim else unfold(projected, n) @ unfold(blocks[-1][0], n).T
        done.append(n)


def grams(blocks: Blocks, n: int) -> list[NDArray]:
    *factors, (core,) = blocks
    if n == len(factors):
        return [u.T @ u for u in factors]
    weighted = multiply(core, [None if m == n else u.T @ u for m, u in enumerate(factors)])
    return [unfold(weighted, n) @ unfold(core, n).T]


def hosvd(x: NDArray, ranks: Shape | None = None, budget: float = 0.0, *, rough: bool = False) -> Blocks:
    """The sequentially truncated higher-order SVD, at `ranks` or losing at most `budget` of ‖x‖²."""
    factors = {}
    order = sorted(range(x.ndim), key=lambda n: ranks[n] / x.shape[n] if ranks else x.shape[n])
    for done, n in enumerate(order):
        before = 0.0 if ranks else energy(x)
        factors[n] = leading(unfold(x, n), ranks[n] if ranks else None, budget / (x.ndim - done), rough=rough)
        x = multiply(x, [None] * n + [factors[n].T])
        if not ranks:  # what one mode leaves unspent goes to the next
            budget = min(budget, max(budget - before + energy(x), budget * (1 - 1 / (x.ndim - done))))
    return [*(factors[n] for n in range(x.ndim)), x[None]]


def hooi_sweep(x: NDArray, blocks: Blocks) -> Blocks:
    """One sweep of higher-order orthogonal iteration: each factor in turn is the best for the others."""
    factors = blocks[:-1]
    for n, u in enumerate(factors):
        if u.shape[1] < len(u):
            factors[n] = leading(unfold(project(x, factors, skip=n), n), u.shape[1])
    return [*factors, project(x, factors)[None]]


def start(x: NDArray, ranks: Shape, rng: np.random.Generator) -> Blocks:
    return hosvd(x, ranks, rough=True)
