"""Many small positive definite systems that are principal submatrices of a few shared matrices."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from tcomplete.ops.jit import kernel

LANES = 32
"""Systems factorised side by side: the innermost loops run across them, and so fill the vector units."""


def solve_subsystems(matrices: NDArray, chosen: NDArray[np.bool_], sides: NDArray) -> NDArray[np.float32]:
    """z with A[S, S] z[S] = b[S], and 0 outside S.

    `matrices` is (groups, n, n). `chosen`, which gives each S, and `sides`, each b, are (groups, systems, n).
    """
    systems, n = chosen.shape[1:]
    flat = chosen.reshape(-1, n)
    counts = np.count_nonzero(flat, axis=1)
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]  # alike sizes share the lanes
    solutions = np.zeros(chosen.shape, np.float32)
    most = int(counts.max())
    factor = np.zeros(((most + 1) * (most + 2) // 2, LANES), np.float32)
    places = np.zeros((LANES, n + 1), np.int64)
    _solve(
        matrices.reshape(-1),
        flat,
        sides.reshape(-1, n),
        counts,
        order,
        systems,
        factor,
        places,
        solutions.reshape(-1, n),
    )
    return solutions


@kernel
def _solve(matrices, chosen, sides, counts, order, systems, factor, places, solutions):  # type: ignore[no-untyped-def]
    """Cholesky by rows of a packed triangle. The right side is one more row, which the factorising half solves."""
    n = chosen.shape[1]
    for start in range(0, len(order), LANES):
        used = min(LANES, len(order) - start)
        size = counts[order[start + used - 1]]
        last = size * (size + 1) // 2
        for lane in range(used):
            system, count = order[start + lane], 0
            for s in range(n):
                places[lane, uint64(count)] = s
                count += chosen[system, s]
            for i in range(count):
                row, source = i * (i + 1) // 2, (system // systems * n + places[lane, i]) * n
                for j in range(i + 1):
                    factor[uint64(row + j), lane] = matrices[uint64(source + places[lane, j])]
                factor[last + i, lane] = sides[system, places[lane, i]]
            for i in range(count, size):
                row = i * (i + 1) // 2
                for j in range(i + 1):
                    factor[uint64(row + j), lane] = i == j
                factor[last + i, lane] = 0
        _factorise(factor, size)
        for lane in range(used):
            system = order[start + lane]
            for i in range(counts[system]):
                solutions[system, places[lane, i]] = factor[last + i, lane]


@kernel
def _factorise(f, size):  # type: ignore[no-untyped-def]
    lanes = f.shape[1]
    last = size * (size + 1) // 2
    for i in range(size + 1):
        a = i * (i + 1) // 2
        for j in range(min(i + 1, size)):
            b, to = j * (j + 1) // 2, uint64(a + j)
            for k in range(0, j - 3, 4):
                for x in range(lanes):
                    f[to, x] -= (
                        f[uint64(a + k), x] * f[uint64(b + k), x]
                        + f[uint64(a + k + 1), x] * f[uint64(b + k + 1), x]
                        + f[uint64(a + k + 2), x] * f[uint64(b + k + 2), x]
                        + f[uint64(a + k + 3), x] * f[uint64(b + k + 3), x]
                    )
            for k in range(j - j % 4, j):
                for x in range(lanes):
                    f[to, x] -= f[uint64(a + k), x] * f[uint64(b + k), x]
            if i == j:
                for x in range(lanes):
                    f[to, x] = np.float32(1) / np.sqrt(max(f[to, x], np.float32(1e-12)))
            else:
                for x in range(lanes):
                    f[to, x] *= f[uint64(b + j), x]
    for i in range(size - 1, -1, -1):
        a, to = i * (i + 1) // 2, uint64(last + i)
        for x in range(lanes):
            f[to, x] *= f[uint64(a + i), x]
        for j in range(i):
            for x in range(lanes):
                f[uint64(last + j), x] -= f[uint64(a + j), x] * f[to, x]
