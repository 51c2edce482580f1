"""What the two defaults share."""

from collections.abc import Iterator
from typing import Literal

from tcomplete.solver import Method, Problem, Step, option, solve

Effort = Literal["fast", "normal", "best"]
EFFORT_HELP = "How much time to trade for quality."


class Chooser(Method):
    """A method whose `resolve` returns another."""

    effort: Effort = option("normal", EFFORT_HELP)

    def iterate(self, problem: Problem) -> Iterator[Step]:
        """The driver follows `resolve` first, so this serves only a caller that holds the method itself."""
        yield Step(solve(self, problem).estimate)
