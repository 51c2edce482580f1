from dataclasses import replace

import numpy as np

from tcomplete.methods._auto import Chooser
from tcomplete.methods._blind import Blind, Steered
from tcomplete.methods.robust_groups import RobustGroups
from tcomplete.methods.robust_subspace import RobustSubspace
from tcomplete.methods.trpca_tnn import RobustTNN
from tcomplete.ops.clips import as_clip, is_cube
from tcomplete.ops.tables import is_table
from tcomplete.solver import DENOISE, Method, Problem

HOW_TO_INSIST = "to insist, give --strength 1.5, or a level such as --set sigma=0.02"


class AutoDenoise(Steered, Chooser, name="auto", task=DENOISE):
    """Measure the kind and level of the noise, and choose a model for it.

    Photos and video go to `robust-groups`, cubes to `robust-subspace`, and tables that are low-rank but not smooth to
    `trpca-tnn`. Clean data is left nearly or wholly as it is.
    """

    advice = "The default. Choose another method only to study or compare it."

    def resolve(self, problem: Problem) -> Method:
        clip, missing = as_clip(problem.data, problem.axes), as_clip(problem.missing, problem.axes)
        unsteered = self.strength == 1 and self.sigma is None
        if unsteered and is_table(np.ma.array(clip[0, :256, :256], mask=missing[0, :256, :256])):
            reason = "rows and columns are related but not smooth, as in a low-rank table"
            return RobustTNN(tol=self.tol, max_iter=self.max_iter, reason=reason)
        model = RobustSubspace if is_cube(clip) else RobustGroups
        method = model(effort=self.effort, max_iter=self.max_iter, strength=self.strength, sigma=self.sigma)
        examined = method.resolve(problem)
        assert isinstance(examined, Blind)
        return replace(examined, reason=_diagnosis(examined, measured=self.sigma is None))


def _diagnosis(method: Blind, measured: bool) -> str:
    found = sorted(method.findings) + [method.dense_noise] * bool(method.level and measured)
    parts = [f"found {' and '.join(found)}"] * bool(found)
    if not measured:
        parts.append(f"takes dense noise to be {method.level:.1%} of the range, as given")
    elif not found:
        cure = HOW_TO_INSIST if method.strength <= 1 else "to insist, give a level such as --set sigma=0.02"
        parts.append(f"found no noise that can be told from detail, so nothing is changed; {cure}")
    elif method.is_wary:
        parts.append(f"that may be texture, so only part of it is removed; {HOW_TO_INSIST}")
    return "; ".join(parts)
