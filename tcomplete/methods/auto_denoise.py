from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._blind import EFFORT_HELP, HARMLESS, Blind, Effort
from tcomplete.methods.robust_groups import RobustGroups
from tcomplete.methods.robust_subspace import RobustSubspace
from tcomplete.methods.trpca_tnn import RobustTNN
from tcomplete.ops.clips import as_clip
from tcomplete.solver import DENOISE, Method, Problem, option

FEWEST_BANDS = 8
"""From here on, a band is better predicted by the other bands than by the pixels around it."""
FEWEST_TABLE_ROWS = 8


class AutoDenoise(Method, name="auto", task=DENOISE):
    """Measure the kind and level of the noise, and choose a model for it.

    Photos and video go to `robust-groups`, cubes to `robust-subspace`, and tables that are low-rank but not smooth to
    `trpca-tnn`. Clean data is left nearly or wholly as it is.
    """

    advice = "The default. Choose another method only to study or compare it."

    effort: Effort = option("normal", EFFORT_HELP)

    def resolve(self, problem: Problem) -> Method:
        clip = as_clip(problem.data, problem.axes)
        if _is_table(clip[0, :256, :256]):
            reason = "rows and columns are related but not smooth, as in a low-rank table"
            return RobustTNN(tol=self.tol, max_iter=self.max_iter, reason=reason)
        model = RobustSubspace if clip.shape[-1] >= FEWEST_BANDS else RobustGroups
        method = model(effort=self.effort, max_iter=self.max_iter).resolve(problem)
        assert isinstance(method, Blind)
        return replace(method, reason=_diagnosis(method))


def _is_table(picture: NDArray) -> bool:
    """Whether rows resemble one another beyond chance, yet their neighbours no more than others; columns too."""
    if min(picture.shape[:2]) < FEWEST_TABLE_ROWS:
        return False
    signs = np.sign(picture - np.median(picture, axis=(0, 1)))  # signs, so that outliers have no leverage

    def unordered(lines: NDArray) -> bool:
        lines = lines.reshape(len(lines), -1)
        likeness = lines @ lines.T / lines.shape[1]
        neighbours, others = np.diag(likeness, 1), likeness[np.triu_indices(len(lines), 2)]
        chance = lines.shape[1] ** -0.5
        return bool(others.std() > 1.5 * chance and neighbours.mean() - others.mean() < 0.5 * others.std())

    return unordered(signs) and unordered(signs.swapaxes(0, 1))


def _diagnosis(method: Blind) -> str:
    found = ["outliers"] * bool(method.outliers) + ["stripes"] * bool(method.stripes)
    if method.level:
        growing = " that grows with brightness" if getattr(method, "slope", 0) else ""
        found.append(f"dense noise of {method.level:.1%} of the range{growing}")
    if not found:
        return "found no noise, so nothing is changed"
    faint = "; so faint a noise may be texture, and is removed with care" if method.limit == HARMLESS else ""
    return f"found {' and '.join(found)}{faint}"
