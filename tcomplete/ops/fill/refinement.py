"""Non-local completion: each group of similar patches is a Gaussian, learned from the current fill.

Every patch is replaced by its mean given its own known samples, and the overlaps are averaged.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, maximum_filter

from tcomplete.ops.field import detail_covariance, smooth_fill
from tcomplete.ops.fill.motion import Motion
from tcomplete.ops.fill.patch_plan import GUIDES, Plan, filled_members
from tcomplete.ops.fill.subsystems import solve_subsystems, sparse_product
from tcomplete.ops.patches import Canvas, Groups, batches, busy, gather, match, references
from tcomplete.ops.threads import parallel_map

FEWEST_CANDIDATES = 64
BATCH_SAMPLES = 1 << 19
"""A batch of groups has about this many entries in its covariances."""

RECALL = 0.6
"""How much a pass's changes still count after the next."""
COLOURED = 0.8
"""The share of what a group does not explain that has the covariance of the clip's channels."""

Planner = Callable[[NDArray], Plan]
"""From a mask, the plan for its clip."""


def refinements(start: NDArray, missing: NDArray, planner: Planner) -> Iterator[NDArray]:
    """Ever better fills of a float32 clip, from a first fill `start`."""
    plan = planner(missing)
    places = np.array(start.shape[:3]) - plan.size + 1
    scale = _contrast(start)
    if places.min() < 1 or np.minimum(places, 2 * np.array(plan.reach) + 1).prod() < FEWEST_CANDIDATES or not scale:
        return
    # Deep inside a hole no patch has a known sample, and there is nothing to condition on.
    deep = ~maximum_filter(~missing.all(axis=-1), [2 * extent - 1 for extent in plan.size], mode="constant")
    wanted = missing.any(axis=-1) & ~deep
    if not wanted.any():
        return
    known, x, result = (~missing).astype(np.float32), start, start
    stake = np.zeros(wanted.shape, np.float32)
    for done, ridge in enumerate(np.geomspace(*plan.ridge, plan.passes)):
        corners = references(wanted, plan.size, plan.stride, (done, done * 5 // 2, done * 7 // 4))
        filled = _Pass(x, known, plan, scale, ridge).run(busy(corners, plan.size, stake, plan.spared))
        change = filled - x
        # Where passes have changed little, the next would too.
        stake = RECALL * stake + np.einsum("...c,...c->...", change, change)
        x = filled + plan.momentum * change
        count = done + 1 + plan.averaged - plan.passes
        result = filled if count <= 1 else result + (filled - result) / count
        if deep.any() and done == plan.passes - 1:  # carry the change inward, so that it leaves no seam
            result = start + smooth_fill(result - start, np.broadcast_to(deep[..., None], x.shape), tension=3)
        yield result


def component_refinements(start: NDArray, missing: NDArray, planner: Planner) -> Iterator[NDArray]:
    """The same for many channels: only pixels that lost them all, and only in the leading principal components."""
    lost = missing.all(axis=-1, keepdims=True)
    if not lost.any():
        return
    axes = _principal_axes(start)
    components = start @ axes
    for filled in refinements(components, np.broadcast_to(lost, components.shape), planner):
        yield start + (filled - components) @ axes.T


def _principal_axes(clip: NDArray) -> NDArray:
    return np.linalg.eigh(detail_covariance(clip))[1][:, -GUIDES:].astype(np.float32)


def _contrast(clip: NDArray) -> float:
    """The root mean square difference between samples three pixels apart, which a smooth fill roughly keeps."""
    steps = [(clip[:, 3::2] - clip[:, :-3:2]).ravel(), (clip[:, ::2, 3:] - clip[:, ::2, :-3]).ravel()]
    return float(np.sqrt(sum(float(step @ step) for step in steps) / max(sum(map(len, steps)), 1)))


class _Pass:
    def __init__(self, clip: NDArray, known: NDArray, plan: Plan, scale: float, ridge: float) -> None:
        self.clip, self.known, self.plan, self.scale = clip, known, plan, scale
        channels = clip.shape[-1]
        guide = clip if channels <= GUIDES else clip @ _principal_axes(clip)
        self.guide = gaussian_filter(np.moveaxis(guide, -1, 0), (0, 0, 0.5, 0.5), radius=(0, 0, 1, 1))
        self.motion = Motion(self.guide) if len(clip) > 1 else None
        self.canvas = Canvas(clip.shape)

        pixels = np.indices(plan.size).reshape(3, -1)
        apart = np.abs(pixels[:, :, None] - pixels[:, None])
        squared = apart[1] ** 2 + apart[2] ** 2
        self.taper = np.kron(np.exp(-plan.taper * squared), np.ones((channels, channels))).astype(np.float32)
        colours = detail_covariance(clip)
        colours = COLOURED * colours / (np.diag(colours).mean() + 1e-30) + (1 - COLOURED) * np.eye(channels)
        places = np.eye(len(squared)) + plan.persistence * np.exp(-apart[0] / 4) * (squared == 0)
        self.ridge = np.kron((ridge * scale) ** 2 * places, colours).astype(np.float32)

    def run(self, corners: NDArray) -> NDArray:
        parallel_map(self._fill, batches(corners, int(np.clip(BATCH_SAMPLES // self.ridge.size, 4, 32))))
        return self.canvas.mean(self.clip)

    def _groups(self, corners: NDArray) -> Groups:
        find = partial(match, self.guide, corners, self.plan.size, self.plan.reach, self.plan.members)
        if self.motion is None:
            return find()
        return find(paths=self.motion.paths(corners, self.plan.size), drift=self.motion.drift(corners, self.plan.size))

    def _fill(self, corners: NDArray) -> None:
        groups = self._groups(corners)
        patches = gather(self.clip, groups)
        weights = np.exp(np.linspace(0, -self.plan.falloff, patches.shape[1], dtype=np.float32))
        weights /= weights.sum()
        mean = (weights @ patches)[:, None]
        patches -= mean
        weighted = patches * np.sqrt(weights)[:, None]
        covariance = weighted.mT @ weighted
        variance = np.einsum("gii->g", covariance) / len(self.ridge)
        covariance *= self.taper
        covariance += self.ridge
        diagonal = np.einsum("gii->gi", covariance)
        diagonal += 1e-4 * variance[:, None]  # keeps float32 from losing a pivot at an edge in a flat picture

        typical = float(gather(self.known, groups.nearest(1)).sum(axis=-1).mean())
        groups = groups.nearest(filled_members(typical))
        known = gather(self.known, groups)
        share = known.mean(axis=-1, keepdims=True)
        sides = np.ascontiguousarray(patches[:, : known.shape[1]])
        solutions = solve_subsystems(covariance, (known > 0) & (share < 1), sides)
        filled = sparse_product(solutions, covariance, typical / len(self.ridge))
        filled += mean
        trust = (share + 0.02) ** 2 * (variance[:, None, None] / self.scale**2 + 0.05) ** -0.4
        self.canvas.add(groups, filled, (1 - known) * (trust * (share > 0)))
