"""Ranks: reading what a user gave, and the pieces for choosing them from the known samples."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from tcomplete.errors import UsageError
from tcomplete.ops.factors import ring, tucker
from tcomplete.ops.factors.multilinear import Shape

Rank = int | tuple[int, ...]

T = TypeVar("T")


RECOVERED = 1e-3
"""A relative error at which the data is taken to follow the model exactly."""

TIE = 1.01
"""Of two ranks whose errors are within this factor, the lower wins."""

CLIFF = 3
"""Where the error drops by this factor from one rung to the next, the true rank may lie between them."""


def _listed(rank: Rank, length: int, model: str) -> Shape:
    ranks = (rank,) if isinstance(rank, int) else rank
    if len(ranks) not in (1, length):
        wanted = f"one number or {length}" if length > 1 else "one number"
        raise UsageError(f"rank cannot list {len(ranks)} numbers for {model}; give {wanted}")
    return ranks * (length // len(ranks))


def _opened(rank: Rank, shape: Shape) -> Rank:
    """TensorLy lists the rank that closes a ring at both ends."""
    return rank[:-1] if isinstance(rank, tuple) and len(rank) == len(shape) + 1 and rank[0] == rank[-1] else rank


def single_rank(shape: Shape, rank: Rank) -> Shape:
    return _listed(rank, 1, "this model")


def mode_ranks(shape: Shape, rank: Rank) -> Shape:
    """One rank for each mode, none above what the shape allows."""
    return tucker.feasible(shape, _listed(rank, len(shape), f"data of shape {shape}"))


def train_ranks(shape: Shape, rank: Rank) -> Shape:
    """(1, r₁, …, r_{N−1}) from the inner ranks, with or without the ones at the ends."""
    rank = _opened(rank, shape)
    inner = rank[1:] if isinstance(rank, tuple) and len(rank) == len(shape) and rank[0] == 1 else rank
    return ring.train_ranks(shape, _listed(inner, len(shape) - 1, f"a train of shape {shape}"))


def ring_ranks(shape: Shape, rank: Rank) -> Shape:
    return _listed(_opened(rank, shape), len(shape), f"a ring of shape {shape}")


def _ladder(top: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16, 24, … up to `top`, as indices."""
    return sorted(rank - 1 for rank in {n << power for n in (1, 3) for power in range(top.bit_length())} if rank <= top)


def _lowest_best(errors: dict[int, float]) -> int:
    return min(n for n in errors if errors[n] <= TIE * min(errors.values()))


def climb(rungs: Sequence[T], error: Callable[[T], float]) -> tuple[float, T]:
    """The least error and its rung, for exact data: that is recovered at one rank, with little warning below it."""
    errors: dict[int, float] = {}

    def best_of(indices: Iterable[int]) -> int:
        for n in indices:
            errors[n] = max(error(rungs[n]), RECOVERED)
            if errors[n] == RECOVERED:
                break
        return _lowest_best(errors)

    best = best_of(_ladder(len(rungs)))
    below = max((n for n in errors if n < best), default=best)
    if errors[below] > CLIFF * errors[best]:
        best = best_of(range(below + 1, best))
    return errors[best], rungs[best]


def survey(rungs: Sequence[T], error: Callable[[T], float]) -> tuple[float, T]:
    """The least error and its rung, wherever it is: try every other step, then the best's neighbours."""
    ladder = _ladder(len(rungs))
    errors = {n: max(error(rungs[n]), RECOVERED) for n in ladder[::-2]}
    at = ladder.index(_lowest_best(errors))
    errors |= {n: max(error(rungs[n]), RECOVERED) for n in ladder[max(at - 1, 0) : at + 2] if n not in errors}
    return min(errors.values()), rungs[_lowest_best(errors)]


def descend(rungs: Sequence[T], error: Callable[[T], float]) -> tuple[float, T]:
    """The least error and its rung, for large data: that usually has one broad minimum, near the highest rank."""
    lowest, best = np.inf, rungs[-1]
    for n in reversed(_ladder(len(rungs))):
        if (found := max(error(rungs[n]), RECOVERED)) > TIE * lowest:
            break
        lowest, best = min(lowest, found), rungs[n]
    return lowest, best
