from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.errors import UsageError
from tcomplete.methods._field import clips
from tcomplete.methods._trial import LARGE, TIE, Trial
from tcomplete.methods.patch_groups import PatchGroups
from tcomplete.methods.smooth_field import SmoothField
from tcomplete.methods.spectral_subspace import SpectralSubspace
from tcomplete.methods.tctv import TCTV
from tcomplete.ops.clips import last
from tcomplete.ops.fill.patch_plan import LIGHT
from tcomplete.ops.gaps import has_wide_holes
from tcomplete.solver import RESTORE, Method, Problem, option, solve

FIELD, SUBSPACE, LOW_RANK = range(3)

TENTHS = np.array([(10 - b - c, b, c) for b in range(11) for c in range(11 - b)]) / 10
"""The weights that are tried."""

PRICE = 1.03
"""A further part must cut the squared error by this factor to be worth its time."""

TELLING = 0.02
"""If patch groups reach a smaller share of the hidden samples, the trial cannot judge them."""


class Blend(PatchGroups, SpectralSubspace, name="blend", task=RESTORE):
    """A weighted mean of smooth-field, spectral-subspace and tctv, refined by patch groups.

    The weights, and how much of the patch groups' change is kept, are those that best predict held-out samples.
    """

    advice = "Data that is partly smooth and partly low-rank, such as cubes and photos of buildings."

    weights: tuple[float, ...] | None = option(None, "The weights of smooth-field, spectral-subspace and tctv.", ge=0)
    refine: float | None = option(None, "The share of the patch groups' change that is kept.", ge=0, le=1)

    def resolve(self, problem: Problem) -> Self:
        if self.weights is not None and (len(self.weights) != 3 or not any(self.weights)):
            raise UsageError(f"weights cannot be {self.weights}; give three numbers, not all of them 0")
        model = super().resolve(problem)
        if self.weights is not None and self.refine is not None:
            return model
        trial = Trial(problem, LARGE)
        if not trial.usable:
            return model.with_defaults(weights=(1.0, 0.0, 0.0), refine=0.0)
        model = model if self.weights else model.weighed(trial, [*model.own_parts(problem), LOW_RANK])
        return model if self.refine is not None else model.refined(trial)[0]

    def own_parts(self, problem: Problem) -> list[int]:
        """The field, and the subspace where it can help. It costs the same however little is lost."""
        missing, stack = clips(problem)[1], self.stack(problem)
        across = 3 if stack == 1 else (0, 3)
        left_to_patches = self.dates == 1 and stack > 1 and (self.loss or 0) < LIGHT
        if stack * missing.shape[-1] <= 4 or left_to_patches:
            return [FIELD]
        partly = missing.any(axis=across) & ~missing.all(axis=across)
        # In a wide hole the subspace trusts its own fill too much, and overfits.
        return [FIELD, SUBSPACE] if partly.mean() > 0.25 and not has_wide_holes(missing) else [FIELD]

    def part(self, index: int) -> Method:
        subspace = self.field.recast(SpectralSubspace, rank=self.rank)
        return (self.field, subspace, TCTV())[index]

    def weighed(self, trial: Trial, parts: list[int]) -> Self:
        """A copy with the weights, among `parts`, that do best in a trial."""
        misses = np.stack([trial.misses(trial.estimate(self.part(index))) for index in parts])
        allowed = TENTHS[np.isclose(TENTHS[:, parts].sum(axis=1), 1)]
        errors = np.einsum("wi,ij,wj->w", allowed[:, parts], misses @ misses.T, allowed[:, parts])
        best = allowed[np.argmin(errors * PRICE ** np.count_nonzero(allowed, axis=1))]
        return replace(self, weights=tuple(best.tolist()))

    def start(self, trial: Trial) -> NDArray:
        """The weighted mean in a trial."""
        return np.asarray(sum(share * trial.estimate(part) for part, share in self._shares()))

    def refined(self, trial: Trial) -> tuple[Self, float]:
        """A copy with the share `refine` that does best in a trial, and its mean squared error."""
        start = self.start(trial).astype(np.float32).reshape(clips(trial.problem)[0].shape)
        before, after = trial.misses(start), trial.misses(last(self.refinements(trial.problem, start), start))
        if self.components and np.mean(after != before) < TELLING:
            assert self.weights
            worth_it = bool(self.loss) and not self.weights[LOW_RANK]
            return replace(self, refine=float(worth_it)), float(np.mean(before**2))
        shares = np.arange(11) / 10
        errors = np.array([np.mean((before + share * (after - before)) ** 2) for share in shares])
        best = np.argmin(errors * np.where(shares, PRICE, 1) * np.where(shares % 1, TIE, 1))
        return replace(self, refine=float(shares[best])), float(errors[best])

    def simplest(self) -> Method:
        """The named model that does the same, if there is one."""
        assert self.weights
        if self.weights[FIELD] == 1 and self.refine in (0, 1):
            return self.recast(PatchGroups if self.refine else SmoothField)
        if self.weights[SUBSPACE] == 1 and not self.refine:
            return self.recast(SpectralSubspace)
        return TCTV() if self.weights[LOW_RANK] == 1 and not self.refine else self

    def _shares(self) -> list[tuple[Method, float]]:
        assert self.weights
        return [(self.part(index), weight / sum(self.weights)) for index, weight in enumerate(self.weights) if weight]

    def fills(self, problem: Problem) -> Iterator[NDArray]:
        data, missing = clips(problem)
        total, weight = np.zeros_like(data), 0.0
        for part, share in self._shares():
            total += share * solve(part, problem).estimate.reshape(data.shape)
            weight += share
            yield np.where(missing, total / weight, data)
        start = np.where(missing, total, data)
        for clip in self.refinements(problem, start) if self.refine else ():
            yield start + self.refine * (clip - start)
