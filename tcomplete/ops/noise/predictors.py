"""Predict each sample from all others near it, under a Gaussian that is learned from the clip.

With precision matrix P, sample i differs from its prediction by (Px)ᵢ / Pᵢᵢ. Each function returns that residual.
"""

import numpy as np
from numpy.typing import NDArray

from tcomplete.ops.clips import is_cube
from tcomplete.ops.noise.grouping import Grouping
from tcomplete.ops.noise.inverse import ridge_inverse
from tcomplete.ops.noise.outliers import shifted_copies
from tcomplete.ops.patches import Canvas, Groups, gather
from tcomplete.ops.threads import parallel_map

LEARNED_FROM = 20_000
"""A predictor for the whole clip is fitted to about this many pixels."""


def _coefficients(features: NDArray) -> NDArray:
    """Column i turns a row of features into the residual of feature i."""
    gram = (features.T @ features).astype(np.float64) / len(features)
    # With few rows for each feature, the fit would reproduce every outlier.
    ridge = 1e-6 + 1e-2 * np.diag(gram).mean() * (features.shape[1] / len(features)) ** 2
    precision = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    return (precision / np.diag(precision)).astype(np.float32)


def window_residual(clip: NDArray) -> NDArray:
    """One predictor for the whole clip, from every channel of the 3 × 3 pixels and 3 frames around."""
    shifted, channels = shifted_copies(clip, 3 if len(clip) > 2 else 1), clip.shape[-1]
    pixels = clip.size // channels
    at = np.unravel_index(np.arange(0, pixels, pixels // LEARNED_FROM | 1), clip.shape[:3])
    own = len(shifted) // 2 * channels
    coefficients = _coefficients(np.hstack([near[at] for near in shifted]))[:, own : own + channels].copy()
    residual = np.empty_like(clip)

    def predict(strip: tuple[int, slice]) -> None:
        residual[strip] = np.concatenate([near[strip] for near in shifted], axis=-1) @ coefficients

    rows = max(1, 8192 // clip.shape[2])
    parallel_map(predict, [(t, slice(y, y + rows)) for t in range(len(clip)) for y in range(0, clip.shape[1], rows)])
    return residual


def band_residual(clip: NDArray) -> NDArray:
    """One predictor for the whole cube, from the other bands of the same pixel."""
    spectra = clip.reshape(-1, clip.shape[-1])
    spectra = spectra - spectra.mean(axis=0)
    coefficients = _coefficients(spectra[:: len(spectra) // LEARNED_FROM | 1])
    return np.vstack(parallel_map(lambda part: part @ coefficients, np.array_split(spectra, 4))).reshape(clip.shape)


def patch_channels(clip: NDArray) -> int:
    """How many channels a patch holds. It costs the cube of its samples, so a cube's bands go three at a time."""
    return 3 if is_cube(clip) else clip.shape[-1]


def group_residual(clip: NDArray, grouping: Grouping, phase: int, stake: NDArray, before: NDArray) -> NDArray:
    """A predictor for each group of similar patches, fitted without the patch that it is applied to.

    Where little is at `stake`, the residual stays as it was `before`.
    """
    if (count := -(-clip.shape[-1] // patch_channels(clip))) > 1:
        parts = zip(*(np.array_split(x, count, axis=-1) for x in (clip, before)), strict=True)
        return np.concatenate([group_residual(x.copy(), grouping, phase, stake, old) for x, old in parts], axis=-1)
    canvas = Canvas(clip.shape)

    def predict(groups: Groups) -> None:
        x = gather(clip, groups)
        x -= x.mean(axis=1, keepdims=True)
        members, gram = x.shape[1], x.mT @ x
        precision = ridge_inverse(gram, 0.05 * np.einsum("gii->g", gram)[:, None] / x.shape[2] + 1e-6 * members)
        z = x @ precision
        # Sherman and Morrison's formula takes each patch out of its own covariance.
        leverage = np.einsum("gms,gms->gm", z, x)[..., None] + 1 / members
        z /= np.maximum(1 - leverage, 1e-3) * np.einsum("gii->gi", precision)[:, None] + z * z
        squares = z * z
        by_sample, by_patch = squares.mean(axis=1, keepdims=True), squares.mean(axis=2, keepdims=True)
        by_patch /= by_patch.mean(axis=1, keepdims=True) + 1e-12
        canvas.add(groups, z, 1e-5 / (by_sample * by_patch + 1e-6))

    grouping.visit(clip, phase, predict, stake)
    return canvas.mean(before)
