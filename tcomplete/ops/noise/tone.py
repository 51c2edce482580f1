"""Noise that was clipped at the ends of the range, which biases its mean."""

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
    if mean.min() > low + 3 * sigma and mean.max() < high - 3 * sigma:
        return mean
    grid = np.linspace(max(low, mean.min() - sigma), min(high, mean.max() + sigma), 512)

    def excess(margin: NDArray) -> NDArray:
        """The mean by which noise overshoots a bound that is `margin` away."""
        z = np.minimum(margin / sigma, 40)
        return sigma * (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))

    near = (mean < low + 3 * sigma) | (mean > high - 3 * sigma)
    values = mean.copy()
    values[near] = np.interp(mean[near], grid + excess(grid - low) - excess(high - grid), grid)
    return values
