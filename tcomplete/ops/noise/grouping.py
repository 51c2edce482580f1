"""One pass over the groups of similar patches in a clip."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.patches import Groups, Triple, batches, busy, match, references
from tcomplete.ops.threads import parallel_map

BATCH_SAMPLES = 1 << 18
"""Groups are handled in batches of about this many samples, which stay in cache."""
SPARED = 0.05
"""The share of the error at stake that a pass may leave unattended."""


class Grouping(NamedTuple):
    size: Triple
    stride: Triple
    reach: Triple
    members: int

    def within(self, shape: tuple[int, ...]) -> "Grouping":
        """The same, with patches that leave room for some others in a clip of `shape`."""
        frames, rows, columns = (min(side, (extent + 1) // 2) for side, extent in zip(self.size, shape, strict=False))
        return self._replace(size=(frames, rows, columns))

    def visit(self, guide: NDArray, phase: int, work: Callable[[Groups], None], stake: NDArray | None = None) -> None:
        """Match patches in `guide` around a grid that is shifted by `phase`, and hand the groups to `work`.

        Given the squared error at `stake` in each pixel, the quietest patches are left out.
        """
        size = self.within(guide.shape).size
        t, y, x = (
            max(1, step * fitted // side) for step, fitted, side in zip(self.stride, size, self.size, strict=True)
        )
        corners = references(np.ones(guide.shape[:3], bool), size, (t, y, x), (phase, phase, phase))
        if stake is not None:
            corners = busy(corners, size, stake, SPARED)
        planes = np.ascontiguousarray(np.moveaxis(guide, -1, 0))
        count = max(1, BATCH_SAMPLES // (self.members * prod(size) * guide.shape[-1]))
        parallel_map(lambda batch: work(match(planes, batch, size, self.reach, self.members)), batches(corners, count))
