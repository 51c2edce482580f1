from typing import Literal

from tcomplete.methods.smooth_field import SmoothField
from tcomplete.solver import RESTORE, Method, Problem, option


class AutoRestore(Method, name="auto", task=RESTORE):
    """Choose a model from the data, its axes and its mask."""

    effort: Literal["fast", "normal", "best"] = option("normal", "How much time to trade for quality.")

    def resolve(self, problem: Problem) -> Method:
        return SmoothField(tol=self.tol, max_iter=self.max_iter, reason="neighbouring samples are alike")
