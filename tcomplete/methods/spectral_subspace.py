from collections.abc import Iterator
from functools import partial
from typing import Self

from numpy.typing import NDArray

from tcomplete.methods._field import FieldModel, clips, tallest_stack
from tcomplete.ops.clips import in_stacks
from tcomplete.solver import RESTORE, Problem, option


class SpectralSubspace(FieldModel, name="spectral-subspace", task=RESTORE):
    """A few spectra, each times a smooth image.

    X = Z ×₃ E plus noise with a variance for each band. Each image of Z has the prior of `smooth-field`. Z, E and
    the variances are fitted in turn by variational expectation-maximisation, while the rank grows.
    """

    advice = "Cubes with many bands in which most pixels have lost some."

    rank: int | None = option(None, "How many spectra; by default a sixth of the bands, from 8 to 20.", ge=1)

    def stack(self, problem: Problem) -> int:
        """How many frames it stacks: grey or colour alone has too few channels for a subspace."""
        frames, *_, channels = clips(problem)[1].shape
        return tallest_stack(problem) if self.dates == 1 and channels <= 4 else min(self.dates or 1, frames)

    def sized(self, problem: Problem) -> Self:
        channels = self.stack(problem) * clips(problem)[1].shape[-1]
        return super().sized(problem).with_defaults(rank=min(max(channels // 6, 8), 20, channels))

    def fills(self, problem: Problem) -> Iterator[NDArray]:
        from tcomplete.ops.fill.subspace import subspace_fills

        fills = partial(subspace_fills, rank=self.rank, tension=self.tension, time=self.time)  # type: ignore[arg-type]
        return in_stacks(fills, *clips(problem), self.stack(problem))
