"""Accuracy without a clean copy: hide known samples in shapes like the real gaps, and see how well they come back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete import api
from tcomplete.errors import InputError, UsageError
from tcomplete.levels import nominal_range
from tcomplete.metrics import Estimate
from tcomplete.ops.fill.holdout import like_damage

Mask = NDArray[np.bool_]


def holdout(
    data: ArrayLike,
    missing: ArrayLike | None = None,
    *,
    share: float = 0.05,
    axes: str | None = None,
    seed: int = 0,
    data_range: float | None = None,
    **keywords: Any,
) -> Estimate:
    """Estimate how well `restore` fills the gaps of `data`, by restoring with a `share` of the known samples hidden.

    Other keywords go to `restore`. The hidden samples depend on the mask and the seed, never on the method.
    """
    samples, axes, gaps = api.observed(data, missing, axes)
    test = HoldOut.of(gaps, np.zeros_like(gaps), axes, share, seed)
    result = api.restore(samples, test.missing, axes=axes, seed=seed, **keywords)
    return test.estimate(result.restored, samples, data_range)


@dataclass(frozen=True)
class HoldOut:
    hidden: Mask
    known: Mask
    missing: Mask
    """The real gaps and the hidden samples."""

    @classmethod
    def of(cls, missing: Mask, left_out: Mask, axes: str, share: float, seed: int) -> "HoldOut":
        """Hide that share of the samples that are neither missing nor left out."""
        if not 0 < share <= 0.5:
            raise UsageError(f"the hold-out share cannot be {share}; give a share above 0 and up to 0.5, such as 0.05")
        if not missing.any():
            raise InputError("nothing is missing, so there are no gaps to imitate; give a mask, or try --damage")
        known = ~(missing | left_out)
        hidden = like_damage(missing, np.random.default_rng([seed, 2])) & known
        return cls(hidden, known, missing | hidden)

    def estimate(self, restored: NDArray, given: NDArray, data_range: float | None) -> Estimate:
        """The error of a restoration that did not see the hidden samples."""
        if data_range is None:
            low, high = nominal_range(given[self.known])
            data_range = high - low
        errors = np.subtract(restored[self.hidden], given[self.hidden], dtype=np.float64)
        return Estimate.of(errors, errors.size / int(np.count_nonzero(self.known)), data_range)
