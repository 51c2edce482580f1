"""Robust PCA of a window of thumbnails: the few ways in which the whole background changes from frame to frame.

A clip here is frames × pixels × channels, and `floor` is the least noise that it can have.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.factors.singular import leading

ROUNDS, MOST_COMPONENTS = 8, 4

WIDESPREAD = 0.35
"""A component belongs to the background if it spreads over this share of the picture. Objects are local."""

CUTOFF = 5.0
"""A residual this many times its frame's typical one is an outlier."""

DARKEST = 0.02
"""The least gain, since frames are divided by it."""


class Lighting(NamedTuple):
    """Frame t's background is gain[t] × (a mix of a few pictures, by factors[t]) + offset[t]."""

    gain: NDArray
    offset: NDArray
    factors: NDArray
    """Frames × rank. The first column is 1, and the others have a variance of 1."""
    strengths: NDArray
    """The RMS of each picture but the first, in units of the least noise."""
    weights: NDArray
    """How well each pixel of each frame fits, from 0 to 1."""


def lighting(clip: NDArray, floor: float) -> Lighting:
    """Exposure comes first, as a gain and an offset for each frame and channel. It holds behind objects too."""
    still, gain, offset = np.median(clip, axis=0), np.ones_like(clip[:, :1]), np.zeros_like(clip[:, :1])
    for _ in range(2):
        gain, offset = _exposure(clip, still, floor)
        level = (clip - offset) / gain
        still = _commonest(level, floor)
    return Lighting(gain[:, 0], offset[:, 0], *_components(level, still, floor))


def _squares(residual: NDArray) -> NDArray:
    return np.einsum("...c,...c->...", residual, residual)


def _outlying(residual: NDArray, floor: float) -> NDArray:
    """Squared residuals, with 1 at the cutoff. Each frame has its own, so that one which is all off gets followed."""
    squares = _squares(residual)
    typical = np.median(squares[:, :: squares.shape[1] // 1024 + 1], axis=1, keepdims=True)
    return squares / (CUTOFF**2 * (typical + floor**2))


def _biweight(outlying: NDArray) -> NDArray:
    return np.square(np.maximum(1 - outlying, 0))


def _exposure(clip: NDArray, still: NDArray, floor: float) -> tuple[NDArray, NDArray]:
    """The line that takes `still` to each frame, by reweighted least squares from the median ratio."""
    step = len(still) // 1500 + 1
    y, x = np.ascontiguousarray(clip[:, ::step]), still[::step]
    gain = np.median((np.abs(y) + floor) / (np.abs(x) + floor), axis=1, keepdims=True)
    offset = np.zeros_like(gain)
    for _ in range(4):
        w = _biweight(_outlying(y - gain * x - offset, floor))[:, None]
        w /= w.sum(-1, keepdims=True)
        mean_x, mean_y = w @ x, w @ y
        dx, dy = x - mean_x, y - mean_y
        # A flat scene cannot tell gain from offset, and then the gain stays as it is.
        gain = np.maximum((w @ (dx * dy) + 16 * floor**2 * gain) / (w @ (dx * dx) + 16 * floor**2), DARKEST)
        offset = mean_y - gain * mean_x
    return gain, offset


def _commonest(clip: NDArray, floor: float) -> NDArray:
    """Each pixel's most frequent colour. Unlike the median, it finds a road that is covered most of the time."""
    some = clip[:: len(clip) // 64 + 1]
    best = np.median(some, axis=0)
    reach = CUTOFF**2 * (np.median(_squares(some[::4] - best)) + floor**2)
    most = _biweight(_squares(some - best) / reach).sum(0)
    for candidate in some[:: len(some) // 16 + 1]:
        support = _biweight(_squares(some - candidate) / reach).sum(0)
        best, most = np.where((support > most)[:, None], candidate, best), np.maximum(support, most)
    return best


def _components(clip: NDArray, still: NDArray, floor: float) -> tuple[NDArray, NDArray, NDArray]:
    """Each round replaces the outliers by the model, and projects the result on its leading widespread components."""
    frames, model = len(clip), still[None]
    for _ in range(ROUNDS):
        residual = clip - model
        residual /= 1 + _outlying(residual, floor)[..., None]
        cleaned = (model + residual).reshape(frames, -1)
        mean = cleaned.mean(0)
        cleaned -= mean
        factors = leading(cleaned, min(MOST_COMPONENTS, max(frames // 8, 1)), rough=True)
        loadings = factors.T @ cleaned
        noise = np.median(_squares(residual[::4, ::4])) + floor**2
        keep = _widespread(loadings.reshape(-1, *clip.shape[1:]), frames * noise) & (frames >= 8)
        model = (factors[:, keep] @ loadings[keep] + mean).reshape(clip.shape)
    mixes = np.hstack([np.ones((frames, 1), np.float32), factors[:, keep] * frames**0.5])
    strengths = np.sqrt(np.square(loadings[keep]).mean(1) / frames) / floor
    return mixes, strengths, _biweight(_outlying(clip - model, floor))


def _widespread(loadings: NDArray, noise: float) -> NDArray[np.bool_]:
    """Which components stand out from the noise and are far from sparse, by their ratio of the 1-norm to the 2-norm."""
    squares = _squares(loadings)
    energy = squares.mean(-1)
    return (energy > noise / 2) & (np.sqrt(squares).mean(-1) ** 2 > WIDESPREAD * energy)
