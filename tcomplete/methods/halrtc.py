from collections.abc import Iterator

from tcomplete.ops.backend import namespace, norm
from tcomplete.ops.prox import mode_svt
from tcomplete.solver import RESTORE, Method, Problem, Step, option


class HaLRTC(Method, name="halrtc", task=RESTORE):
    """Minimise the weighted nuclear norms of the unfoldings, by ADMM."""

    citation = "Liu, Musialski, Wonka and Ye, 2013"

    growth: float = option(1.3, "Factor by which the penalty grows in each iteration.", ge=1)

    def iterate(self, problem: Problem) -> Iterator[Step]:
        x, size = problem.data, norm(problem.data) or 1.0
        modes = [n for n in range(x.ndim) if x.shape[n] > 4] or [0]
        duals, threshold = [namespace(x).zeros_like(x) for _ in modes], size / 8
        while True:
            parts = [mode_svt(x - y, n, threshold) for n, y in zip(modes, duals, strict=True)]
            x = problem.reset(sum(m + y for m, y in zip(parts, duals, strict=True)) / len(modes))
            duals = [(y + m - x) / self.growth for m, y in zip(parts, duals, strict=True)]
            threshold /= self.growth
            yield Step(x, max(norm(m - x) for m in parts) / size)
