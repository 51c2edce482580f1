"""Scene cuts in a video, found from thumbnails, which neither noise nor gaps disturb much."""

import numpy as np
from numpy.typing import NDArray

from tcomplete.tiling.overview import binned, clip_of
from tcomplete.tiling.source import VIDEO_SIDE, Source
from tcomplete.windows import SLAB, whole

CELLS = 12
"""Along each side of a thumbnail."""

SAMPLED = 16
"""Pixels along each side of a cell that are looked at, at least."""

LEAST_CHANGE = 0.3
"""A cut changes the typical cell by this share of the frames' contrast, at least."""

SUDDEN = 3.0
"""And by this many times as much as the frames around it do, however fast they move."""

NEIGHBOURS = 4


def scene_cuts(source: Source) -> list[int]:
    """The first frame of each scene but the first."""
    if not source.is_video or min(source.size("H"), source.size("W")) < VIDEO_SIDE:
        return []
    small = _thumbnails(source)
    frames = np.flatnonzero(np.isfinite(small).mean(axis=1) > 0.6)  # any two of these share some cells
    if len(frames) < 3:
        return []
    small = small[frames]
    steps = _distance(small[:-1], small[1:])
    # After a flash or a ruined frame, the scene comes back.
    skipping = np.pad(_distance(small[:-2], small[2:]), 1, constant_values=np.inf)
    lasting = np.minimum(steps, np.minimum(skipping[:-1], skipping[1:]))
    contrast = np.nanstd(small, axis=1)
    cuts = []
    for n in np.flatnonzero(lasting > LEAST_CHANGE * (contrast[:-1] + contrast[1:]) / 2):
        around = np.concatenate([steps[max(n - NEIGHBOURS, 0) : n], steps[n + 1 : n + 1 + NEIGHBOURS]])
        if lasting[n] > SUDDEN * np.median(around):
            cuts.append(int(frames[n + 1]))
    return cuts


def _distance(before: NDArray, after: NDArray) -> NDArray:
    return np.nanmedian(np.abs(after - before), axis=1)


def _thumbnails(source: Source) -> NDArray:
    """One row for each frame, with NaN where nothing is known."""
    time, frames = source.axes.index("T"), source.size("T")
    strides = [max(source.size(letter) // (CELLS * SAMPLED), 1) for letter in "HW"]
    step, rows = max(SLAB * frames // source.samples.size, 1), []
    for start in range(0, frames, step):
        window = list(whole(source.shape))
        window[time] = slice(start, min(start + step, frames))
        samples, unknown = (
            clip_of(array[tuple(window)], source.axes)[:, :: strides[0], :: strides[1]]
            for array in (source.samples, source.unknown)
        )
        sums, counts = binned(samples, unknown, [np.arange(size) * CELLS // size for size in samples.shape[1:3]])
        rows.append(np.where(counts, sums / counts.clip(1), np.nan).reshape(len(sums), -1))
    return np.concatenate(rows)
