from collections.abc import Iterator

from tcomplete.methods._annealed import Annealed, Threshold, mean_svt
from tcomplete.methods._snn import Weighted
from tcomplete.ops.factors.momentum import Momentum
from tcomplete.solver import RESTORE, Problem, Step


class SiLRTC(Annealed, Weighted, name="silrtc", task=RESTORE):
    """Sum of the nuclear norms of the unfoldings, by block coordinate descent on a relaxation.

    Minimise Σₙ αₙ‖Mₙ‖* + (β/2)‖X₍ₙ₎ − Mₙ‖² with X = T on the known samples: threshold each unfolding at αₙ/β, average
    the results, and put the known samples back. The paper's fixed β leaves a bias, so here β grows whenever X has
    settled, and each sweep starts from an extrapolated X.
    """

    citation = "Liu, Musialski, Wonka and Ye, 2013"
    advice = "As a baseline. `halrtc` reaches the same answer sooner."
    working_set = 80
    on_gpu = True

    def iterate(self, problem: Problem) -> Iterator[Step]:
        alphas = self.weighted_modes(problem)
        threshold, momentum = Threshold(self, problem), Momentum(problem.mean_filled())
        while True:
            model = mean_svt(momentum.ahead, alphas, threshold.value)
            x = problem.reset(model)
            yield threshold.after(x, model, momentum.ahead)
            momentum.push(x)
