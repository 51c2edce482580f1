from dataclasses import replace
from math import log10
from typing import NamedTuple

from tcomplete.methods import find
from tcomplete.methods._auto import Chooser
from tcomplete.methods._field import clips, tallest_stack
from tcomplete.methods._trial import LARGE, SMALL, TIE, Trial
from tcomplete.methods._validated import Ranked
from tcomplete.methods.blend import FIELD, LOW_RANK, SUBSPACE, Blend
from tcomplete.methods.patch_groups import FEWEST_FRAMES
from tcomplete.methods.tctv import TCTV
from tcomplete.ops.gaps import has_wide_holes, whole_share
from tcomplete.solver import RESTORE, Method, Problem, solve
from tcomplete.solver.method import SINGLE_PRECISION_TOL

PASSES = {"fast": 0.3, "normal": 1.0, "best": 2.5}
"""The passes of patch groups, as a multiple of their default."""

PATCH_GAIN = 1.45
"""Patch groups are expected to cut the squared error of a picture's smooth fill by at least this factor."""

CLOSE = 1.25
"""A low-rank model whose squared error is within this factor may add to a blend, or win in a larger window."""

ROUGH = 0.3
"""Data is not smooth if the smooth models leave this share of its variance unexplained."""

EXPLAINED = 1e-7
"""With only this share unexplained, no further model is tried."""

CLASSIC = ("cp-als", "tucker-als", "tnn", "halrtc", "tr-als")
"""What is tried on data that may be low-rank and not smooth. A tie goes to the first, which has the fewest unknowns."""

WHOLE_TABLE = 1 << 20
"""Up to this many samples, such data is judged whole: low rank shows only in enough rows and columns."""


class _Entry(NamedTuple):
    method: Method
    error: float
    """The mean squared error in a trial."""


class AutoRestore(Chooser, name="auto", task=RESTORE):
    """Choose or blend models by how well they predict known samples that are hidden from them.

    The hidden samples lie in a window around the damage, and have the damage's shapes. A first look at a small
    window settles most data; a closer one follows only where a low-rank model shows promise.
    """

    advice = "The default."

    def resolve(self, problem: Problem) -> Method:
        missing = clips(problem)[1]
        frames, *_, channels = missing.shape
        if tallest_stack(problem) > 1 and whole_share(missing, (1, 2, 3)) > 0.99:
            return self._for_lost_frames(problem, frames)
        trial = Trial(problem, SMALL if frames == 1 and channels <= 4 else 2 * SMALL)
        model = self._scheduled(problem, Blend().arranged(problem, trial))
        if not trial.usable:
            plain = replace(model, weights=(1.0, 0.0, 0.0), refine=0.0 if trial.whole else 1.0)
            return self._handed_on(plain, "the known samples near the damage are too few or too alike to judge by")
        model, error = self._first_look(problem, trial, model)
        if trial.loses_planes:
            return self._handed_on(model, f"whole frames or bands are missing, and {_description(model)}")
        table = self._may_be_table(problem, trial, error)
        if table or self.effort == "best" or trial.error(TCTV()) < error * (1 if self.effort == "fast" else CLOSE):
            samples = WHOLE_TABLE if table and problem.data.size <= WHOLE_TABLE else LARGE
            if (closer := trial if trial.whole else Trial(problem, samples)).usable:
                entry = _Entry(*model.weighed(closer, [*model.own_parts(problem), LOW_RANK]).refined(closer))
                entry = self._against_classics(problem, closer, entry) if table else entry
                return self._handed_on(entry.method, _reason(entry, model.field, closer))
        return self._handed_on(model, _reason(_Entry(model, error), model.field, trial))

    def _for_lost_frames(self, problem: Problem, frames: int) -> Method:
        """A trial could hide only a frame or two, and so few mislead. Linear interpolation is the safest start."""
        field = Blend(weights=(1.0, 0.0, 0.0), tension=3.0, time=0.0, shrink=0.01, dates=tallest_stack(problem))
        model = self._scheduled(problem, replace(field, video=True, refine=float(frames >= FEWEST_FRAMES)))
        return self._handed_on(model, "whole frames are missing, so they are drawn from the frames around them")

    def _scheduled(self, problem: Problem, model: Blend) -> Blend:
        """A copy with the passes that the effort allows."""
        model = model.sized(problem)
        return replace(model, passes=max(round(PASSES[self.effort] * (model.passes or 1)), 2))

    def _first_look(self, problem: Problem, trial: Trial, model: Blend) -> tuple[Blend, float]:
        """The best of the smooth and patch models, and its error. Patch groups are tried only if it matters."""
        model = model.weighed(trial, model.own_parts(problem))
        expected = trial.error_of(model.start(trial)) / PATCH_GAIN
        if model.dates == 1 and clips(problem)[1].shape[-1] <= 4 and trial.error(TCTV()) > CLOSE * expected:
            return replace(model, refine=1.0), expected
        return model.refined(trial)

    @property
    def _exact(self) -> bool:
        return (self.tol or 1) < SINGLE_PRECISION_TOL

    def _may_be_table(self, problem: Problem, trial: Trial, error: float) -> bool:
        """Whether factorised models are worth a trial. On 8-bit pictures they are not, unless nothing smooth works."""
        rough, low_rank = error > ROUGH * trial.truth.var(), trial.error(TCTV()) < error
        if not trial.pictorial:
            return True
        if problem.quantum > 1 / 256:
            return bool(low_rank) and (bool(rough) or "C" not in problem.axes or self.effort == "best")
        cheap = not problem.quantum and trial.whole
        return low_rank or ((rough or cheap) and not has_wide_holes(clips(trial.problem)[1]))

    def _against_classics(self, problem: Problem, trial: Trial, best: _Entry) -> _Entry:
        tol = SINGLE_PRECISION_TOL if self._exact and trial.problem.data.size <= LARGE else None
        for name in CLASSIC if problem.data.ndim > 2 else CLASSIC[:3]:
            tried, recovered = find(RESTORE, name)(tol=tol), EXPLAINED * trial.truth.var()
            if best.error <= recovered and not isinstance(best.method, Blend):
                break
            method, error = tried, trial.error(tried)
            if TIE * error >= best.error and error > recovered:
                continue
            if trial.whole and isinstance(method, Ranked):
                # A factorisation can miss its rank or its optimum from one mask to the next, so both are checked.
                method = replace(trial.solution(tried).method, tol=tol)
                apart = (solve(method, problem).estimate - trial.estimate(tried))[problem.missing]
                if apart.size and (apart**2).mean() > 10 * max(error, recovered):
                    continue
            best = _Entry(method, error)
        return best

    def _handed_on(self, chosen: Method, reason: str) -> Method:
        """The choice under its plainest name, with the limits that the user gave."""
        chosen = chosen.simplest() if isinstance(chosen, Blend) else chosen
        tol = None if self.tol == self.picture_tol else self.tol
        max_iter = chosen.max_iter if self.max_iter == Method.max_iter else self.max_iter
        return replace(chosen, tol=tol, max_iter=max_iter, reason=reason)


def _reason(entry: _Entry, field: Method, trial: Trial) -> str:
    chosen, error = entry
    hidden = f"{trial.truth.size:,} known samples hidden as a test"
    if isinstance(chosen, Blend) and chosen.weights and not chosen.weights[LOW_RANK]:
        return f"{_description(chosen)}; low-rank models of the whole added nothing on {hidden}"
    if isinstance(chosen, Blend):
        return f"{_description(chosen)}; this did best on {hidden}"
    gain = 10 * log10((trial.error(field) + 1e-30) / (error + 1e-30))
    outcome = f"beat a smooth fill by {gain:.1f} dB" if gain > 0 else "was exact"
    return f"the data is low-rank: on {hidden}, this model {outcome}"


def _description(model: Blend) -> str:
    """What a blend makes use of, in words."""
    assert model.weights
    smooth = "the frames show much the same scene" if model.dates != 1 else "neighbouring samples are alike"
    grounds = {FIELD: smooth, SUBSPACE: "a few spectra explain the pixels", LOW_RANK: "rows and columns repeat"}
    found = [words for part, words in grounds.items() if model.weights[part]]
    if model.refine:
        found.append("patches recur")
    return ", and ".join([", ".join(found[:-1]), found[-1]]) if len(found) > 1 else found[0]
