"""The smooth field: a spline under tension through the known samples, with a learned covariance of the channels.

A clip is (frames, rows, columns, channels). With L the Laplacian of its grid and P the inverse covariance of its
channels, the fill minimises tr(Xᵀ (L² + tension·L) X P). The work is done on the damaged pixels alone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.bending import Bending, bending_at, laplacian
from tcomplete.ops.clips import channels_differ, last
from tcomplete.ops.gaps import WIDE
from tcomplete.ops.gradients import conjugate_gradients
from tcomplete.ops.pyramid import halved
from tcomplete.ops.threads import in_shares

SURVEYED_PIXELS = 1 << 16
"""The covariance of the channels is estimated from about this many pixels at most."""

FEW_PIXELS = 500
"""A correlation that is measured on this many pixels is trusted by half."""

STEPS = 40
"""Steps of conjugate gradients in a round, at most."""

REDUCTION = 0.01
"""Conjugate gradients stop when the residual has fallen to this share."""


def _detail(clip: NDArray) -> tuple[NDArray, NDArray]:
    """Some pixels, and at each the difference from its neighbours."""
    flat = clip.reshape(-1, clip.shape[-1])
    pixels = np.arange(0, len(flat), len(flat) // SURVEYED_PIXELS | 1)
    return pixels, (laplacian(clip.shape[:3], pixels, (0, 1, 1)) @ flat).astype(np.float64)


def detail_covariance(clip: NDArray) -> NDArray:
    """The covariance between channels of the differences between neighbouring pixels."""
    detail = _detail(clip)[1]
    return detail.T @ detail / len(detail)


def detail_axes(clip: NDArray) -> NDArray:
    """The principal axes of that covariance, one in each row and the strongest first."""
    return np.linalg.eigh(detail_covariance(clip))[1].T[::-1]


def _known_covariance(clip: NDArray, missing: NDArray) -> NDArray:
    """The same from known samples alone, pair by pair, since a first fill has no detail in its holes.

    Where two channels have few known pixels in common, they are taken to be as alike as the average pair.
    """
    pixels, detail = _detail(clip)
    known = (~missing.reshape(-1, clip.shape[-1])[pixels]).astype(np.float64)
    detail *= known
    pairs, energies, few = known.T @ known, np.square(detail).T @ known, min(FEW_PIXELS, len(pixels) / 20)
    correlations = detail.T @ detail / np.sqrt(energies * energies.T + 1e-60)
    apart = ~np.eye(len(pairs), dtype=bool)
    usual = (correlations * pairs)[apart].sum() / max(pairs[apart].sum(), 1)
    correlations = np.where(apart, (pairs * correlations + few * usual) / (pairs + few), 1)
    values, vectors = np.linalg.eigh(correlations)
    correlations = (vectors * np.maximum(values, -values[0])) @ vectors.T  # pairs need not agree with each other
    pooled = energies.trace() / max(pairs.trace(), 1)
    deviations = np.sqrt((energies.diagonal() + few * pooled) / (pairs.diagonal() + few))
    return correlations * deviations * deviations[:, None]


def _precision(covariance: NDArray, shrink: float) -> NDArray:
    variances = np.diag(covariance) + 1e-3 * np.diag(covariance).mean() + 1e-20
    precision = np.linalg.inv(covariance + shrink * np.diag(variances))
    return (precision / np.diag(precision).mean()).astype(np.float32)


def relaxed(clip: NDArray, missing: NDArray, bending: Bending, precision: NDArray | None, steps: int) -> NDArray:
    """A copy of `clip` whose missing samples have moved toward the smoothest fill."""
    flat = clip.reshape(-1, clip.shape[-1]).copy()
    free = missing.reshape(flat.shape)[bending.pixels].astype(np.float32)

    # In units that give the precision a diagonal of 1, which is all the preconditioning that pays.
    units = np.ones(1, np.float32) if precision is None else np.diag(precision) ** -0.5
    to_units = None if precision is None else precision * units
    in_units = None if to_units is None else units[:, None] * to_units

    def coupled(x: NDArray, coupling: NDArray | None) -> NDArray:
        def couple(part: slice) -> None:
            np.multiply(x[part] if coupling is None else x[part] @ coupling, free[part], out=x[part])

        in_shares(couple, *x.shape)
        return x

    side = coupled(bending.of_all(flat), to_units)
    change = conjugate_gradients(lambda x: coupled(bending.of_own(x), in_units), side, steps, REDUCTION)
    flat[bending.pixels] -= units * change
    return flat.reshape(clip.shape)


def _enlarged(coarse: NDArray, shape: tuple[int, ...], pixels: NDArray) -> NDArray:
    """Linear interpolation of a halved clip at some pixels of the full one."""
    places, weights = [np.zeros_like(pixels)], [np.ones(len(pixels), np.float32)]
    for at, fine, size in zip(np.unravel_index(pixels, shape[:3]), shape[:3], coarse.shape[:3], strict=True):
        taps = [(at, 1.0)] if fine == size else [(at // 2, 0.75), ((at // 2 + at % 2 * 2 - 1).clip(0, size - 1), 0.25)]
        places = [place * size + tap for place in places for tap, _ in taps]
        weights = [weight * share for weight in weights for _, share in taps]
    flat = coarse.reshape(-1, shape[-1])
    return np.asarray(sum(weight[:, None] * flat[place] for place, weight in zip(places, weights, strict=True)))


def rough_fill(data: NDArray, counts: NDArray, tension: float, time: float) -> NDArray:
    """A start for the field, solved from coarse to fine so that large holes converge. `counts` is 0 where missing."""
    missing = counts == 0
    pixels = np.flatnonzero(missing.any(axis=-1))
    axes = [axis for axis in (1, 2) if data.shape[axis] > 1] or ([0] if len(data) > 1 else [])
    clip = data.copy()
    if not pixels.size:
        return clip
    flat, gaps = clip.reshape(-1, clip.shape[-1]), missing.reshape(-1, clip.shape[-1])
    if not axes:
        if not missing.all():  # a channel with no sample at all lies between its neighbours
            flat[0] = np.interp(np.arange(clip.size), np.flatnonzero(~missing), clip[~missing])
        return clip
    weights = halved(counts, axes)
    coarse = rough_fill(halved(data * counts, axes) / np.maximum(weights, 1), weights, 4 * tension, time)
    flat[pixels] = np.where(gaps[pixels], _enlarged(coarse, clip.shape, pixels), flat[pixels])
    return relaxed(clip, missing, bending_at(clip.shape, pixels, tension, time), None, 10)


def _corrected(clip: NDArray, missing: NDArray, precision: NDArray, tension: float) -> NDArray:
    """`clip` with the broad shapes of the other channels carried into its holes, from a halved copy.

    Conjugate gradients alone would carry only the fine detail.
    """
    holes = halved((~missing).astype(np.float32), [1, 2]) == 0
    cells = np.flatnonzero(holes.any(axis=-1))
    if not cells.size or min(clip.shape[1:3]) < 4:
        return clip
    coarse = halved(clip, [1, 2]) / halved(np.ones_like(clip[..., :1]), [1, 2])
    better = _corrected(coarse, holes, precision, 4 * tension)
    better = relaxed(better, holes, bending_at(coarse.shape, cells, 4 * tension, 0), precision, STEPS)
    flat, pixels = clip.reshape(-1, clip.shape[-1]).copy(), np.flatnonzero(missing.any(axis=-1))
    flat[pixels] += _enlarged(better - coarse, clip.shape, pixels) * missing.reshape(flat.shape)[pixels]
    return flat.reshape(clip.shape)


def _settled(clip: NDArray, missing: NDArray, tension: float, time: float) -> NDArray:
    """`clip` with the pixels that lost all of many channels solved again, on their own.

    For them the covariance cancels out, and all it does is to keep conjugate gradients from converging.
    """
    lost = np.all(missing, axis=-1)[..., None]
    if clip.shape[-1] <= 4 or not lost.any():
        return clip
    bending = bending_at(clip.shape, np.flatnonzero(lost), tension, time)
    return relaxed(clip, np.broadcast_to(lost, clip.shape), bending, None, STEPS)


def _holds_wide_square(missing: NDArray) -> bool:
    """Whether any hole at all is wide. It is then also solved on coarser grids."""
    frames, rows, columns, channels = missing.shape
    blocks = missing[:, : rows - rows % WIDE, : columns - columns % WIDE]
    blocks = blocks.reshape(frames, rows // WIDE, WIDE, columns // WIDE, WIDE, channels)
    return bool(np.any(np.all(blocks, axis=(2, 4))))


def smooth_fills(
    data: NDArray, missing: NDArray, tension: float = 0.3, time: float = 0.0, shrink: float = 0.01, rounds: int = 4
) -> Iterator[NDArray]:
    """Ever better fills of a float32 clip; the covariance is learned again from each. `time` ties frames together."""
    clip = rough_fill(np.where(missing, 0, data), (~missing).astype(np.float32), tension, time)
    yield clip
    pixels = np.flatnonzero(missing.any(axis=-1))
    if not pixels.size:
        return
    bending = bending_at(clip.shape, pixels, tension, time)
    if not channels_differ(missing):  # then the covariance cancels out
        yield relaxed(clip, missing, bending, None, STEPS)
        return
    wide = not time and _holds_wide_square(missing)
    for done in range(rounds):
        covariance = detail_covariance(clip) if done else _known_covariance(clip, missing)
        precision = _precision(covariance, shrink)
        clip = _corrected(clip, missing, precision, tension) if wide else clip
        clip = _settled(relaxed(clip, missing, bending, precision, STEPS), missing, tension, time)
        yield clip


def smooth_fill(data: NDArray, missing: NDArray, **settings: Any) -> NDArray:
    """The last of `smooth_fills`."""
    return last(smooth_fills(data, missing, **settings), data)
