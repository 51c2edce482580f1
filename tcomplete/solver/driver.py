"""The one loop: iteration, stopping, history and progress."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from math import isfinite
from typing import NamedTuple

from tcomplete.errors import InputError
from tcomplete.ops.backend import Array, norm
from tcomplete.ops.threads import entrywise, single_blas
from tcomplete.solver.method import Method
from tcomplete.solver.problem import Problem


class Progress(NamedTuple):
    """The state after one iteration. The run stops when `change` and `residual` are both at most `tol`."""

    iteration: int
    change: float
    residual: float
    tol: float


Observer = Callable[[Progress], None]


@dataclass(frozen=True)
class Solution:
    estimate: Array
    """In unit terms and in the problem's axis order."""
    method: Method
    """The method that ran, with every option resolved."""
    history: list[Progress]
    converged: bool


def _as_seen(problem: Problem, method: Method) -> Problem:
    return (problem.above_floor() if method.from_floor and problem.floor else problem).arranged(method.layout)


def resolved(method: Method, problem: Problem) -> Method:
    """Follow `resolve` until it settles on one method. Resolving that one again changes nothing."""
    with single_blas:
        while True:
            method = method.with_accuracy(exact=False)
            chosen = method.resolve(_as_seen(problem, method))
            if type(chosen) is type(method):
                return chosen
            method = replace(chosen, centre=method.centre, precision=method.precision)


def solve(method: Method, problem: Problem, observer: Observer | None = None) -> Solution:
    """Run a method until it converges, ends its schedule or reaches its iteration limit."""
    method = resolved(method, problem)
    assert method.tol is not None
    arranged = _as_seen(problem, method)
    history: list[Progress] = []
    estimate, converged = arranged.data, False
    with single_blas:
        for step in islice(method.iterate(arranged), method.max_iter):
            change = arranged.relative(_distance(step.estimate, estimate), step.estimate)
            now = Progress(len(history) + 1, change, float(step.residual), method.tol)
            if not isfinite(now.change):
                raise InputError(f"{method.name} diverged at iteration {now.iteration}; try its default options")
            estimate = step.estimate
            history.append(now)
            if observer:
                observer(now)
            if converged := max(now.change, now.residual) <= method.tol:
                break
        else:
            converged = len(history) < method.max_iter
    if problem.floor != arranged.floor:
        estimate = estimate + problem.floor
    return Solution(problem.unarrange(estimate, method.layout), method, history, converged)


def _distance(new: Array, old: Array) -> float:
    return sum(entrywise(lambda a, b: norm(a - b) ** 2, new, old)) ** 0.5
