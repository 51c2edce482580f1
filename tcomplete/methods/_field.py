"""What the models behind `auto` share: the smooth field's options, and how they are chosen."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._trial import Trial
from tcomplete.ops.clips import as_clip, channels_differ, in_stacks
from tcomplete.ops.gaps import has_wide_holes
from tcomplete.solver import Method, Problem, Step, option

M = TypeVar("M", bound="FieldModel")

LADDERS = {"time": (0.1, 0.5, 2.0, 8.0, 32.0), "tension": (0.03, 0.3, 3.0, 30.0), "shrink": (0.001, 0.01, 0.1, 0.5)}

WARY = LADDERS | {"tension": (3.0, 30.0), "shrink": (0.1, 0.5)}
"""For clouds in a stack. What fits a window's small gaps best can run wild across a wide hole in other ground."""

MOST_CHANNELS = 256
"""Frames are stacked up to this many channels, since the cost of a sample grows with them."""


def clips(problem: Problem) -> tuple[NDArray, NDArray]:
    """The data, in float32, and the mask as clips."""
    return as_clip(problem.data.astype(np.float32, copy=False), problem.axes), as_clip(problem.missing, problem.axes)


def tallest_stack(problem: Problem) -> int:
    """How many frames can be stacked as channels."""
    frames, *_, channels = as_clip(problem.missing, problem.axes).shape
    return max(min(frames, MOST_CHANNELS // channels), 1)


class FieldModel(Method):
    """A model that is a smooth field, or starts from one. It works in float32."""

    tension: float | None = option(None, "Near 0 the fill bends like a plate; at 30 it is taut like a film.", ge=0)
    time: float | None = option(None, "How strongly a frame is tied to the next, beside a pixel to the next.", ge=0)
    shrink: float | None = option(None, "How far the channels' covariance is drawn toward independence.", gt=0)
    dates: int | None = option(None, "Frames that are stacked as channels, as suits a still scene; 1 for video.", ge=1)

    @property
    def stacked_frames(self) -> int:
        return self.dates or 1

    def recast(self, kind: type[M], **values: Any) -> M:
        """Another model with the options that the two share."""
        shared = {field.name for field in fields(kind)} & {field.name for field in fields(self)}
        return kind(**{name: getattr(self, name) for name in shared} | values)

    def resolve(self, problem: Problem) -> Self:
        if None in (self.tension, self.time, self.shrink, self.dates):
            return self.arranged(problem, Trial(problem)).sized(problem)
        return self.sized(problem)

    def sized(self, problem: Problem) -> Self:
        """A copy that settles the options which follow from the data's shape and mask."""
        return self

    @property
    def field(self) -> "FieldModel":
        """The smooth field alone."""
        return FieldModel(tension=self.tension, time=self.time, shrink=self.shrink, dates=self.dates)

    def arranged(self, problem: Problem, trial: Trial) -> Self:
        """A copy with the field's options settled on held-out samples, as video or with the frames stacked."""
        tallest = tallest_stack(problem)
        choices = [self.dates] if self.dates else [1, tallest] if tallest > 1 and trial.usable else [1]
        wide = max(choices) > 1 and has_wide_holes(as_clip(problem.missing, problem.axes))
        model, *stacks = (replace(self, dates=n)._tuned(trial, WARY if wide and n > 1 else LADDERS) for n in choices)
        for stack in stacks:
            lead = trial.error(model.field) / (trial.error(stack.field) + 1e-30)
            # In a stack, a lost frame is interpolated linearly, which a few hidden frames should not overrule.
            if lead > 1 or trial.loses_planes:
                return stack.chosen_over_video(problem, trial, lead)
        return model

    def chosen_over_video(self, problem: Problem, trial: Trial, lead: float) -> Self:
        """This model, now that its stack of frames is chosen. Video had `lead` times its squared error."""
        return self

    def _tuned(self, trial: Trial, ladders: Mapping[str, tuple[float, ...]]) -> Self:
        missing = as_clip(trial.problem.missing, trial.problem.axes)
        moving, many = self.dates == 1 and len(missing) > 1, self.dates != 1 or missing.shape[-1] > 4
        first = {
            "time": 2.0 if moving else 0.0,
            "tension": 3.0 if many else 0.3,
            "shrink": max(0.01, ladders["shrink"][0]),
        }
        matters = {"time": moving, "tension": True, "shrink": many and (self.dates != 1 or channels_differ(missing))}
        model = self.with_defaults(**first)
        for name, ladder in ladders.items():
            if trial.usable and matters[name] and getattr(self, name) is None:
                model = model._with(name, trial.climb(ladder, first[name], partial(model.field._with, name)))
        return model

    def _with(self, name: str, value: Any) -> Self:
        return replace(self, **{name: value})

    def fills(self, problem: Problem) -> Iterator[NDArray]:
        """Ever better fills, as clips."""
        from tcomplete.ops.field import smooth_fills

        fills = partial(smooth_fills, tension=self.tension, time=self.time, shrink=self.shrink)  # type: ignore[arg-type]
        return in_stacks(fills, *clips(problem), self.stacked_frames)

    def iterate(self, problem: Problem) -> Iterator[Step]:
        known = ~problem.missing
        if not known.any():
            return
        # These models interpolate: a value beyond all known ones is an overshoot.
        low, high = problem.data.min(where=known, initial=np.inf), problem.data.max(where=known, initial=-np.inf)
        for clip in self.fills(problem):
            # The schedule is fixed, and a stage that has settled says nothing of the next: only `max_iter` cuts it.
            yield Step(problem.reset(clip.reshape(known.shape).clip(low, high)), 1.0)
