"""The tensor ring: X[i₁, …, i_N] = trace(G₁[i₁] ⋯ G_N[i_N]). Block k has shape Iₖ × rₖ₋₁ × rₖ.

Ranks are listed as (r₀, …, r_{N−1}), with r_N = r₀. A tensor train is a ring with r₀ = 1.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.backend import Array, namespace
from tcomplete.ops.factors.multilinear import Blocks, Shape, halves, padded, product
from tcomplete.ops.factors.singular import leading


def train_ranks(shape: Shape, inner: Shape) -> Shape:
    """(1, r₁, …, r_{N−1}), with the `inner` ranks cut to what a train of this shape can have."""
    ranks = [1, *inner, 1]
    for k in range(1, len(shape)):
        ranks[k] = min(ranks[k], ranks[k - 1] * shape[k - 1])
    for k in reversed(range(1, len(shape))):
        ranks[k] = min(ranks[k], ranks[k + 1] * shape[k])
    return tuple(ranks[:-1])


def shapes(shape: Shape, ranks: Shape) -> list[Shape]:
    return list(zip(shape, ranks, (*ranks[1:], ranks[0]), strict=True))


def cut_unfolding(x: Array, k: int) -> Array:
    """X₍₁:ₖ₎, the matrix with the first k modes as rows."""
    return namespace(x).reshape(x, (prod(x.shape[:k]), -1))


def _merged(cores: Blocks) -> NDArray:
    """Neighbouring cores as one, of shape (first rank, samples, last rank)."""
    chain = cores[0].transpose(1, 0, 2)
    for core in cores[1:]:
        chain = chain.reshape(-1, core.shape[1]) @ core.transpose(1, 0, 2).reshape(core.shape[1], -1)
    return chain.reshape(cores[0].shape[1], -1, cores[-1].shape[2])


def _rows(cores: Blocks, order: tuple[int, int]) -> NDArray:
    """The merged cores with one row for each sample, and their two ranks in `order`."""
    chain = _merged(cores)
    return chain.transpose(1, *order).reshape(chain.shape[1], -1)


def full(blocks: Blocks) -> NDArray:
    shape = tuple(map(len, blocks))
    cut = halves(shape)
    return product(_rows(blocks[:cut], (0, 2)), _rows(blocks[cut:], (2, 0)).T).reshape(shape)


def contractions(x: NDArray, blocks: Blocks, which: Iterable[int]) -> Iterator[NDArray]:
    # One pass over x sums out half of the ring, and serves every core in the other half.
    cut = halves(x.shape)
    matrix = cut_unfolding(x, cut)
    for left, group in groupby(which, lambda k: k < cut):
        first, last = (0, cut) if left else (cut, x.ndim)
        partial = product(matrix if left else matrix.T, _rows(blocks[cut:] if left else blocks[:cut], (2, 0)))
        partial = partial.reshape(len(partial), blocks[first].shape[1], -1)
        for k in group:
            rest: NDArray = partial
            if k + 1 < last:
                after = _merged(blocks[k + 1 : last])
                rest = np.tensordot(rest.reshape(-1, after.shape[1], *rest.shape[1:]), after, ((1, 3), (1, 2)))
            if k > first:
                before = _merged(blocks[first:k])
                rest = rest.reshape(before.shape[1], -1, *rest.shape[1:])
                rest = np.tensordot(before, rest, ((1, 0), (0, 2))).transpose(1, 0, 2)
            yield rest


def grams(blocks: Blocks, n: int) -> list[NDArray]:
    if blocks[0].shape[1] == 1:  # in a train, what lies left of a core is independent of what lies right
        return [_train_gram(blocks[:n], blocks[n].dtype), _train_gram([g.mT for g in blocks[:n:-1]], blocks[n].dtype)]
    _, a, b = blocks[n].shape
    transfer = reduce(np.matmul, map(_transfer, blocks[n + 1 :] + blocks[:n]))
    return [transfer.reshape(b, b, a, a).transpose(2, 0, 3, 1).reshape(a * b, a * b)]


def _train_gram(cores: Blocks, dtype: np.dtype) -> NDArray:
    gram = np.ones((1, 1), dtype)
    for core in cores:
        gram = core.reshape(-1, core.shape[2]).T @ (gram @ core).reshape(-1, core.shape[2])
    return gram


def _transfer(core: NDArray) -> NDArray:
    """Σᵢ G[i] ⊗ G[i]."""
    size, a, b = core.shape
    flat = core.reshape(size, -1)
    return (flat.T @ flat).reshape(a, b, a, b).transpose(0, 2, 1, 3).reshape(a * a, b * b)


def sequential_svd(
    x: NDArray, ranks: Shape | None = None, budget: float = 0.0, *, closed: bool = False, rough: bool = False
) -> Blocks:
    """TT-SVD and TR-SVD: split off one core at a time, at up to `ranks` or losing at most `budget` of ‖x‖².

    With no ranks given, a `closed` ring shares the first rank about evenly between the two sides of its first core.
    """
    budget /= x.ndim - 1
    rest: NDArray = x.reshape(len(x), -1)
    u = leading(rest, ranks[0] * ranks[1] if ranks else None, budget, rough=rough)
    loop = min(ranks[0], u.shape[1]) if ranks else isqrt(u.shape[1]) if closed else 1
    u = np.pad(u, ((0, 0), (0, -u.shape[1] % loop)))
    cores = [u.reshape(len(u), loop, -1)]
    rest = np.moveaxis(product(u.T, rest).reshape(loop, cores[0].shape[2], -1), 0, -1)
    for k, size in enumerate(x.shape[1:-1], 2):
        rest = rest.reshape(len(rest) * size, -1)
        u = leading(rest, ranks[k] if ranks else None, budget, rough=rough)
        cores.append(u.reshape(-1, size, u.shape[1]).transpose(1, 0, 2))
        rest = product(u.T, rest)
    return [*cores, rest.reshape(len(rest), -1, loop).transpose(1, 0, 2)]


def start(x: NDArray, ranks: Shape, rng: np.random.Generator) -> Blocks:
    train = sequential_svd(x, (1, *ranks[1:]), rough=True)
    return [padded(core, shape, rng) for core, shape in zip(train, shapes(x.shape, ranks), strict=True)]
