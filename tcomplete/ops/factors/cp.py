"""The CP format: a sum of rank-one tensors. Block n is the Iₙ × R matrix of their mode-n vectors."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from math import prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.factors.multilinear import Blocks, Shape, halves, padded, product
from tcomplete.ops.factors.singular import leading
from tcomplete.ops.modes import unfold


def shapes(shape: Shape, ranks: Shape) -> list[Shape]:
    return [(size, ranks[0]) for size in shape]


def start(x: NDArray, ranks: Shape, rng: np.random.Generator) -> Blocks:
    vectors = [leading(unfold(x, n), ranks[0], rough=True) for n in range(x.ndim)]
    return [padded(u, (len(u), ranks[0]), rng, noise=1) for u in vectors]


def khatri_rao(factors: Blocks) -> NDArray:
    """Column by column, the Kronecker product of the factors."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), factors)


def full(blocks: Blocks) -> NDArray:
    shape = tuple(map(len, blocks))
    cut = halves(shape)
    return product(khatri_rao(blocks[:cut]), khatri_rao(blocks[cut:]).T).reshape(shape)


def contractions(x: NDArray, blocks: Blocks, which: Iterable[int]) -> Iterator[NDArray]:
    # One pass over x sums out half of the modes, and serves every block in the other half.
    cut = halves(x.shape)
    matrix = x.reshape(prod(x.shape[:cut]), -1)
    for left, group in groupby(which, lambda n: n < cut):
        first, last = (0, cut) if left else (cut, x.ndim)
        partial = product(matrix if left else matrix.T, khatri_rao(blocks[cut:] if left else blocks[:cut]))
        for n in group:
            rest = partial
            if n > first:
                before = khatri_rao(blocks[first:n])
                rest = np.einsum("pqr,pr->qr", rest.reshape(len(before), -1, rest.shape[1]), before)
            if n + 1 < last:
                after = khatri_rao(blocks[n + 1 : last])
                rest = np.einsum("pqr,qr->pr", rest.reshape(-1, *after.shape), after)
            yield rest


def grams(blocks: Blocks, n: int) -> list[NDArray]:
    return [reduce(np.multiply, [a.T @ a for m, a in enumerate(blocks) if m != n])]
