"""Non-local Wiener filtering of white noise: each patch becomes the best linear blend of those like it.

The blend is learned from a pilot estimate (Lebrun, Buades and Morel, 2013; Herbreteau and Kervrann, 2022).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.noise.grouping import Grouping
from tcomplete.ops.noise.inverse import ridge_inverse
from tcomplete.ops.patches import Canvas, Groups, gather

FAMILY_STARTS = (0, 1, 3, 7, 15, 31)
"""Channels come strongest first, and those of about equal strength share a blend."""
GUIDING_CHANNELS = 3
FIRST_RIDGE = 0.3


class Pass(NamedTuple):
    grouping: Grouping
    caution: float
    """The noise variance that the blend assumes, relative to the real one."""


def schedule(frames: int, thorough: int) -> list[Pass]:
    """Large patches make a safe pilot, and small ones in large groups then recover detail."""
    if frames > 2:
        plan = [
            ((3, 6, 6), (2, 5, 5), (2, 4, 4), 20, 1.0),
            ((2, 6, 6), (2, 6, 6), (3, 4, 4), 48, 1.3),
            ((2, 4, 4), (2, 5, 5), (3, 4, 4), 64, 1.0),
        ]
    else:
        plan = [
            ((1, 10, 10), (1, 6, 6), (1, 14, 14), 20, 1.0),
            ((1, 8, 8), (1, 6, 6), (1, 15, 15), 48, 1.5),
            ((1, 5, 5), (1, 5, 5), (1, 15, 15), 80, 1.0),
        ]
    passes = [Pass(Grouping(*row[:4]), row[4]) for row in plan]
    if thorough > 1:
        return [Pass(g._replace(stride=(1, g.stride[1] // 2 + 1, g.stride[2] // 2 + 1)), c) for g, c in passes]
    return passes if thorough else passes[:2]


def wiener_passes(noisy: NDArray, sigma: float, passes: list[Pass]) -> Iterator[NDArray]:
    """Ever better estimates of a clip whose channels are decorrelated, strongest first, with noise of `sigma`."""
    pilot = None
    for number, step in enumerate(passes):
        pilot = _filter(noisy, pilot, sigma, step, 3 * number)
        yield pilot


def _families(clip: NDArray) -> list[NDArray]:
    bounds = [start for start in FAMILY_STARTS if start < clip.shape[-1]] + [clip.shape[-1]]
    return [np.ascontiguousarray(clip[..., start:stop]) for start, stop in pairwise(bounds)]


def _filter(noisy: NDArray, pilot: NDArray | None, sigma: float, step: Pass, phase: int) -> NDArray:
    parts = _families(noisy)
    pilots = [None] * len(parts) if pilot is None else _families(pilot)
    canvases = [Canvas(part.shape) for part in parts]
    frames, rows, columns = step.grouping.within(noisy.shape).size
    window = np.tile(np.outer(np.kaiser(rows, 2), np.kaiser(columns, 2)).ravel(), frames).astype(np.float32)

    def blend(groups: Groups) -> None:
        for part, own_pilot, canvas in zip(parts, pilots, canvases, strict=True):
            patches = gather(part, groups)
            mixing = _mixing(
                patches if own_pilot is None else gather(own_pilot, groups), step.caution * sigma**2, own_pilot is None
            )
            noise_left = np.einsum("gij,gij->gi", mixing, mixing).clip(1 / mixing.shape[1], 1)
            canvas.add(groups, mixing @ patches, window.repeat(part.shape[-1]) / noise_left[..., None])

    step.grouping.visit(noisy[..., :1] if pilot is None else pilot[..., :GUIDING_CHANNELS], phase, blend)
    return np.concatenate([canvas.mean(part) for canvas, part in zip(canvases, parts, strict=True)], axis=-1)


def _mixing(patches: NDArray, variance: float, noisy: bool) -> NDArray:
    """The matrices, with rows that sum to 1, that best estimate each group's patches from their noisy copies."""
    _, members, samples = patches.shape
    centred = patches - patches.mean(axis=1, keepdims=True)
    energy = np.float32(samples * variance)
    gram = centred @ centred.mT
    ridge = energy * (FIRST_RIDGE if noisy else 1)  # noisy patches carry the noise's own share of the ridge
    # The last term keeps the elimination stable in float32 when the noise is faint.
    inverse = ridge_inverse(gram, ridge + 1e-6 * np.einsum("gii->g", gram)[:, None])
    inverse = inverse - inverse.mean(axis=2, keepdims=True)
    return np.eye(members, dtype=np.float32) - (energy + ridge if noisy else energy) * inverse
