"""Judging ways to fill a problem on known samples that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.clips import as_clip
from tcomplete.ops.fill.window import window
from tcomplete.ops.gaps import held_out, whole_share
from tcomplete.ops.threads import parallel_map
from tcomplete.solver import Method, Problem, Solution, solve

T = TypeVar("T")

SMALL, LARGE = 1 << 16, 1 << 18
"""Samples in the window of a first look, and of a closer one."""

FEWEST = 8
"""Fewer hidden samples than this say nothing."""

ALIKE = 0.4
"""Neighbours in a picture have at least this correlation."""

TIE = 1.01
"""A squared error must fall by more than this factor to count as lower."""


class Trial:
    """A window of a conventionally ordered problem, with some known samples hidden."""

    def __init__(self, problem: Problem, samples: int = SMALL) -> None:
        rng = problem.rng()
        where = window(problem.data, problem.missing, problem.axes.index("H"), samples, rng)
        data, missing = (np.ascontiguousarray(x[where]) for x in (problem.data, problem.missing))
        self.whole = data.size == problem.data.size
        self.hidden = held_out(missing, problem.axes, rng)
        self.truth = data[self.hidden].astype(np.float64)
        self.problem = replace(problem, data=data, missing=missing).hiding(self.hidden)
        self.usable = self.truth.size >= FEWEST and bool(self.problem.data.any()) and bool(np.ptp(self.truth))
        self._solutions: dict[Method, Solution] = {}

    @property
    def loses_planes(self) -> bool:
        """Whether the loss is mostly whole frames or bands. Low rank says nothing of those, and a few mislead."""
        return whole_share(as_clip(self.problem.missing, self.problem.axes), (1, 2)) > 0.8

    @property
    def pictorial(self) -> bool:
        """Whether known neighbours in a row, and in a column, are alike."""
        data, missing = (as_clip(x, self.problem.axes) for x in (self.problem.data, self.problem.missing))
        counts = np.maximum(np.count_nonzero(~missing, axis=(1, 2), keepdims=True), 1)
        centred = np.where(missing, 0, data - data.sum(axis=(1, 2), keepdims=True) / counts)
        for axis in (1, 2):
            x, known = np.moveaxis(centred, axis, 0), np.moveaxis(~missing, axis, 0)
            if np.sum(x[1:] * x[:-1]) < ALIKE * np.sum(x[1:] ** 2 * known[:-1]):
                return False
        return True

    def solution(self, method: Method) -> Solution:
        if method not in self._solutions:
            self._solutions[method] = solve(method, self.problem)
        return self._solutions[method]

    def estimate(self, method: Method) -> NDArray:
        return self.solution(method).estimate

    def misses(self, estimate: NDArray) -> NDArray:
        return estimate.reshape(self.hidden.shape)[self.hidden] - self.truth

    def error_of(self, estimate: NDArray) -> float:
        """The mean squared error on the hidden samples."""
        return float(np.mean(self.misses(estimate) ** 2))

    def error(self, method: Method) -> float:
        return self.error_of(self.estimate(method))

    def climb(self, ladder: Sequence[T], start: T, method: Callable[[T], Method]) -> T:
        """The rung of least error, found by walking from `start` while the error falls."""
        at = ladder.index(start)
        parallel_map(self.estimate, map(method, ladder[at : at + 2]))
        for step in (1, -1):
            while 0 <= at + step < len(ladder):
                if TIE * self.error(method(ladder[at + step])) >= self.error(method(ladder[at])):
                    break
                at += step
            if ladder[at] != start:
                break
        return ladder[at]
