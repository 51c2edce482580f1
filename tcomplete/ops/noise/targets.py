"""Small things that stand far above the noise, such as a star or a rare material, and that a filter took for noise.

They have no like patches, and lie outside any subspace. What was removed shows them, so there it is given back, as in
RhyDe (Zhuang and others, 2022).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter, uniform_filter

CHANCE, CERTAIN = 4.5, 5.5
"""In σ. Noise passes the first in three samples of a million. From the second on, all is given back."""

SURROUNDINGS = 15


def _returned(score: NDArray) -> NDArray:
    return np.clip((score - CHANCE) / (CERTAIN - CHANCE), 0, 1)


def point_shares(removed: NDArray, least: float, skew: float) -> NDArray:
    """For each pixel of (frames, rows, columns), the share of what was `removed` that belongs to a point source.

    The noise's σ is that of the surroundings, and at `least` this. With photon noise, `skew` is one photon.
    """
    variance = uniform_filter(removed * removed, SURROUNDINGS, axes=(1, 2))
    sigma = np.sqrt(np.maximum(variance, np.float32(least**2)))
    single = _returned((np.abs(removed) - 4 * skew) / sigma)  # Cornish and Fisher's term for a Poisson tail
    wide = uniform_filter(removed, 3, axes=(1, 2))
    variance = uniform_filter(wide * wide, 2 * SURROUNDINGS + 1, axes=(1, 2))
    blurred = _returned((np.abs(wide) - skew / 2) / np.sqrt(np.maximum(variance, np.float32(least**2 / 9))))
    return np.maximum(single, maximum_filter(blurred, 3, axes=(1, 2))) if blurred.any() else single


def _excess(vectors: NDArray) -> NDArray:
    """Squared lengths as normal scores: the cube root of a χ² is Gaussian (Wilson and Hilferty, 1931)."""
    count = vectors.shape[-1]
    root = np.cbrt(np.einsum("...b,...b", vectors, vectors) / count)
    middle, above = np.quantile(root, [0.5, 0.84])
    return (root - max(middle, 1 - 2 / 9 / count)) / max(above - middle, (2 / 9 / count) ** 0.5)


def rare_shares(removed: NDArray, basis: NDArray) -> NDArray:
    """The same for each sample of a cube, in units of each band's noise. `basis` spans the spectra that were kept.

    A pixel may stand out within that subspace, over all bands, or in a few bands side by side.
    """
    shares = np.zeros(removed.shape, np.float32)
    for side in (1, 3):
        pooled = side * uniform_filter(removed, side, axes=(1, 2), mode="constant")
        found = _returned(np.maximum(_excess(pooled), _excess(pooled @ basis)))
        narrow = gaussian_filter1d(pooled, 1.5, mode="constant") * np.float32((2 * np.pi**0.5 * 1.5) ** 0.5)
        sigma = np.maximum(1.48 * np.median(np.abs(narrow[:, ::2, ::2]), axis=(0, 1, 2)), 1)
        narrow = _returned(np.abs(narrow) / sigma)
        np.maximum(shares, maximum_filter(np.maximum(narrow, found[..., None]), (1, side, side, 7)), out=shares)
    return shares
