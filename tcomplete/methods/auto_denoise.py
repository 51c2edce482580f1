from dataclasses import replace

import numpy as np

from tcomplete.methods._auto import Chooser
from tcomplete.methods._blind import HARMLESS, Blind
from tcomplete.methods.robust_groups import RobustGroups
from tcomplete.methods.robust_subspace import RobustSubspace
from tcomplete.methods.trpca_tnn import RobustTNN
from tcomplete.ops.clips import as_clip
from tcomplete.ops.tables import is_table
from tcomplete.solver import DENOISE, Method, Problem

FEWEST_BANDS = 8
"""From here on, a band is better predicted by the other bands than by the pixels around it."""


class AutoDenoise(Chooser, name="auto", task=DENOISE):
    """Measure the kind and level of the noise, and choose a model for it.

    Photos and video go to `robust-groups`, cubes to `robust-subspace`, and tables that are low-rank but not smooth to
    `trpca-tnn`. Clean data is left nearly or wholly as it is.
    """

    advice = "The default. Choose another method only to study or compare it."

    def resolve(self, problem: Problem) -> Method:
        clip, missing = as_clip(problem.data, problem.axes), as_clip(problem.missing, problem.axes)
        if is_table(np.ma.array(clip[0, :256, :256], mask=missing[0, :256, :256])):
            reason = "rows and columns are related but not smooth, as in a low-rank table"
            return RobustTNN(tol=self.tol, max_iter=self.max_iter, reason=reason)
        model = RobustSubspace if clip.shape[-1] >= FEWEST_BANDS else RobustGroups
        method = model(effort=self.effort, max_iter=self.max_iter).resolve(problem)
        assert isinstance(method, Blind)
        return replace(method, reason=_diagnosis(method))


def _diagnosis(method: Blind) -> str:
    found = ["outliers"] * bool(method.outliers) + ["stripes"] * bool(method.stripes)
    if method.level:
        growing = " that grows with brightness" if getattr(method, "slope", 0) else ""
        found.append(f"dense noise of {method.level:.1%} of the range{growing}")
    if not found:
        return "found no noise, so nothing is changed"
    faint = "; so faint a noise may be texture, and is removed with care" if method.limit == HARMLESS else ""
    return f"found {' and '.join(found)}{faint}"
