"""Alternating least squares for any format, on the known samples only."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.factors.fitting import Fit, Target
from tcomplete.ops.factors.multilinear import Blocks, balanced

MOSTLY_KNOWN = 0.4
"""From this share of known samples, the preconditioner is so close that a second step for a block gains nothing."""


def sweeps(target: Target, blocks: Blocks, ridge: float) -> Iterator[Fit]:
    """Solve for each block in turn. After each sweep, go on along its direction if that lowers the objective."""
    fit, reach = target.fit(balanced(blocks)), 0.3
    swept, steps = fit.blocks, 1 if target.weights.mean() >= MOSTLY_KNOWN else 2
    for done in count():
        delta, blocks = target.delta(fit, ridge, done), list(fit.blocks)
        for n in range(len(blocks)):
            blocks[n] = solve_block(target, blocks, n, delta, steps)
        last, swept = swept, balanced(blocks)
        fit = target.fit(swept)
        ahead = target.fit([new + reach * (new - old) for new, old in zip(swept, last, strict=True)])
        if ahead.objective(delta) < fit.objective(delta):
            fit, reach = ahead, min(1.3 * reach, 1.0)
        else:
            reach = max(reach / 2, 0.1)
        yield fit


def solve_block(target: Target, blocks: Blocks, n: int, delta: float, steps: int) -> NDArray:
    """Block n's ridge regression by preconditioned conjugate gradients, for all of its slices at once.

    The normal equations of a slice with m unknowns would cost m² operations for each sample; a step costs m at most.
    """
    basis, curvature = target.curvature(blocks, n, delta)

    def pulled_back(x: NDArray) -> NDArray:
        return basis.into(next(target.algebra.contractions(x, blocks, [n])))

    rows = basis.into(blocks[n])
    residual = -pulled_back(target.error(blocks)[0]) - delta * rows
    direction, last = np.zeros_like(rows), np.zeros_like(rows[:, :1])
    for _ in range(steps):
        scaled = residual / curvature
        size = _dots(residual, scaled)
        direction, last = scaled + _ratio(size, last) * direction, size
        image = target.masked([*blocks[:n], basis.back(direction), *blocks[n + 1 :]])
        bent = pulled_back(image) + (delta + basis.floor) * direction
        length = _ratio(size, _dots(direction, bent))
        rows = rows + length * direction
        residual -= length * bent
    return basis.back(rows)


def _dots(a: NDArray, b: NDArray) -> NDArray:
    return np.vecdot(a, b)[:, None]


def _ratio(a: NDArray, b: NDArray) -> NDArray:
    """a / b, and zero for a slice that has nothing left to solve."""
    return np.divide(a, b, out=np.zeros_like(a), where=b > np.finfo(b.dtype).smallest_normal)
