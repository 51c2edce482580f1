"""What a method is, and the one loop that runs it."""

from tcomplete.solver.driver import Observer, Progress, Solution, solve
from tcomplete.solver.method import DENOISE, RESTORE, Method, Step
from tcomplete.solver.options import option
from tcomplete.solver.problem import Problem

__all__ = ["DENOISE", "RESTORE", "Method", "Observer", "Problem", "Progress", "Solution", "Step", "option", "solve"]
