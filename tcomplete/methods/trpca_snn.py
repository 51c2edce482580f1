from collections.abc import Iterator
from math import prod

from tcomplete.methods._admm import Robust
from tcomplete.methods._snn import SumOfNorms
from tcomplete.solver import DENOISE, Problem, Step


class RobustSNN(SumOfNorms, Robust, name="trpca-snn", task=DENOISE):
    """Robust PCA with the sum of the nuclear norms of the unfoldings.

    Minimise Σₙ αₙ‖L₍ₙ₎‖* + λ‖S‖₁ with T = L + S. The default λ is the weighted mean of the λ that matrix robust PCA
    would use on each unfolding.
    """

    citation = "Goldfarb and Qin, 2014; Huang, Mu, Goldfarb and Wright, 2015"
    advice = "Sparse outliers in tables and cubes that are low-rank along every axis."

    def standard_lam(self, problem: Problem) -> float:
        shape = problem.data.shape
        return sum(w / max(shape[n], prod(shape) / shape[n]) ** 0.5 for n, w in self.weighted_modes(problem).items())

    def iterate(self, problem: Problem) -> Iterator[Step]:
        assert self.lam is not None
        return self.consensus(problem, self.terms(problem), self.lam)
