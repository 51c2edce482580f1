from collections.abc import Iterator

import numpy as np

from tcomplete.ops.clips import as_clip
from tcomplete.solver import RESTORE, Method, Problem, Step


class SmoothField(Method, name="smooth-field", task=RESTORE):
    """Interpolate with a spline whose channels move together."""

    def iterate(self, problem: Problem) -> Iterator[Step]:
        from tcomplete.ops.field import smooth_fills

        data, missing = as_clip(problem.data.astype(np.float32), problem.axes), as_clip(problem.missing, problem.axes)
        for clip in smooth_fills(data, missing):
            yield Step(clip.reshape(problem.data.shape), 1.0)
