from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.methods._field import FieldModel, clips
from tcomplete.methods._trial import Trial
from tcomplete.ops.clips import as_clip, in_stacks, stacked
from tcomplete.ops.fill import patch_plan
from tcomplete.ops.gaps import whole_share
from tcomplete.solver import RESTORE, Problem, option

STACKED_LEAD = 4
"""Video with patch groups can make up this factor in squared error against a stack of dates."""

FEWEST_FRAMES = 5
"""A shorter stack has too few frames in which to find a patch again."""


class PatchGroups(FieldModel, name="patch-groups", task=RESTORE):
    """Groups of similar patches, each with its own low-rank covariance.

    Start from `smooth-field`. In each pass, gather the patches most like each damaged one, following motion in
    video. Learn the group's mean and covariance, replace each patch by its mean given its own known samples, and
    average the overlaps.
    """

    advice = "Photos, video and volumes: it continues edges and repeats texture."

    passes: int | None = option(None, "Passes over the damage; more when more is lost.", ge=1)
    size: int | None = option(None, "A patch's width and height in pixels; 7 for a colour photo.", ge=2, le=16)
    loss: float | None = option(None, "The share of samples lost near the damage. It sets the schedule.", ge=0, le=1)
    video: bool | None = option(None, "Follow patches from frame to frame, even where `dates` stacks the frames.")
    components: bool | None = option(
        None, "Fill only pixels that lost every channel, in three principal components; for many channels."
    )

    def chosen_over_video(self, problem: Problem, trial: Trial, lead: float) -> Self:
        missing = clips(problem)[1]
        # A trial that hides whole dates of a series says nothing of what patches would do to its clouds.
        untested = trial.loses_planes and problem.quantum <= 1 / 256 and whole_share(missing, (1, 2)) < 0.99
        return self.with_defaults(video=len(missing) >= FEWEST_FRAMES and lead < STACKED_LEAD and not untested)

    def sized(self, problem: Problem) -> Self:
        model = super().sized(problem).with_defaults(video=self.dates == 1)
        if None not in (self.passes, self.size, self.loss, self.components):
            return model
        missing = as_clip(problem.missing, problem.axes)
        missing = missing if model.video or self.dates == 1 else stacked(missing[: self.dates])
        components = patch_plan.wants_components(missing) if self.components is None else self.components
        lost = np.all(missing, axis=-1)[..., None] if components else missing
        loss = patch_plan.local_loss(lost) if self.loss is None else self.loss
        moving, channels = len(missing) > 1, patch_plan.GUIDES if components else missing.shape[-1]
        size, passes = patch_plan.patch_side(moving, channels, loss), patch_plan.pass_count(moving, channels, loss)
        return model.with_defaults(components=components, loss=loss, size=size, passes=passes)

    def fills(self, problem: Problem) -> Iterator[NDArray]:
        for start in FieldModel.fills(self, problem):
            yield start
        yield from self.refinements(problem, start)

    def refinements(self, problem: Problem, start: NDArray) -> Iterator[NDArray]:
        from tcomplete.ops.fill.refinement import component_refinements, refinements

        assert self.size and self.passes and self.loss is not None
        plan = partial(patch_plan.plan, side=self.size, passes=self.passes, loss=self.loss)
        refine = partial(component_refinements if self.components else refinements, planner=plan)
        return in_stacks(refine, start, clips(problem)[1], 1 if self.video else self.stacked_frames)
