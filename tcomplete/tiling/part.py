"""The task that solves a tile or a whole input. It is the same here and on a cluster, and needs no file."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.device import CPU, to_device, to_host
from tcomplete.ops.threads import limit_workers
from tcomplete.scale import Scale
from tcomplete.solver import Method, Observer, Problem, Solution, solve
from tcomplete.solver.driver import resolved


@dataclass(frozen=True)
class Part:
    samples: NDArray
    unknown: NDArray
    axes: str
    scale: Scale
    seed: int
    device: str = CPU
    anchors: tuple[NDArray, NDArray] | None = None
    """A mask of unknown samples, and values in unit terms at which they count as known."""

    def problem(self, method: Method) -> Problem:
        unit, gaps = self.scale.hiding(self.samples, self.unknown, np.dtype(method.precision)), self.unknown
        if self.anchors:
            where, unit[where] = self.anchors
            gaps = gaps & ~where
        data, missing = (to_device(x, self.device) for x in (unit, np.ascontiguousarray(gaps)))
        return Problem(data, self.axes, missing, self.scale.quantum, self.seed, self.scale.floor)


def resolve_part(method: Method, part: Part, threads: int) -> Method:
    with limit_workers(threads):
        return resolved(method, part.problem(method))


def solve_part(method: Method, part: Part, threads: int, observer: Observer | None = None) -> Solution:
    with limit_workers(threads):
        solution = solve(method, part.problem(method), observer)
    return replace(solution, estimate=to_host(solution.estimate))
