"""Point-wise maps around a Gaussian denoiser, for noise that grows with brightness or was clipped."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

PILED_UP = 1e-4
"""An end of the range was clipped if at least this share of the samples, and several, lie exactly on it."""


def clipped_ends(clip: NDArray) -> tuple[float, float]:
    """The values at which the samples were clipped; infinite for an end that was not."""
    low, high = float(clip.min()), float(clip.max())
    least = max(PILED_UP * clip.size, 5)
    return (
        low if np.count_nonzero(clip == low) >= least else -np.inf,
        high if np.count_nonzero(clip == high) >= least else np.inf,
    )


def unclip(mean: NDArray, sigma: float, low: float, high: float) -> NDArray:
    """The values whose noisy, clipped samples have this mean."""
    if not sigma or (np.isinf(low) and np.isinf(high)):
        return mean
    grid = np.linspace(max(low, mean.min() - sigma), min(high, mean.max() + sigma), 512)

    def excess(margin: NDArray) -> NDArray:
        """The mean by which noise overshoots a bound that is `margin` away."""
        z = np.minimum(margin / sigma, 40)
        return sigma * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))

    return np.interp(mean, grid + excess(grid - low) - excess(high - grid), grid).astype(mean.dtype)


def stabilise(clip: NDArray, sigma: NDArray, slope: float) -> NDArray:
    """Anscombe's transform: noise of variance σ² + slope·x comes out with variance σ²."""
    if not slope:
        return clip
    ratio = slope / sigma**2
    return 2 * (np.sqrt(np.maximum(1 + ratio * clip, 0) + 3 / 8 * (ratio * sigma) ** 2) - 1) / ratio


def destabilise(mean: NDArray, sigma: NDArray, slope: float) -> NDArray:
    """The values whose stabilised samples have this mean."""
    if not slope:
        return mean
    ratio = slope / sigma**2
    return ((1 + ratio * mean / 2) ** 2 - 1 - (ratio * sigma) ** 2 / 8) / ratio
