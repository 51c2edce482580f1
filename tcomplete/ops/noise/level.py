"""The level of dense noise, read from the finest detail of the flattest blocks.

Blocks are chosen by their coarse detail and measured by their fine detail. White noise is independent between the
two, so the choice avoids texture and does not bias the level (Ponomarenko and others, 2007).
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import dctn

SIDE = 8
MOST_SAMPLES = 1 << 22
FLAT_SHARE = 0.15
FINEST, MIDDLE = slice(-21, None), slice(None, 15)
SAMPLES_PER_CHANNEL = 8
"""The covariance between channels is trusted with this many fine coefficients for each channel."""


@dataclass(frozen=True)
class Blocks:
    brightness: NDArray
    coarse: NDArray
    """The energy of each block's coarse detail."""
    fine: NDArray
    """(blocks, coefficients, channels), in order of rising frequency."""

    @classmethod
    def of(cls, clip: NDArray, unusable: NDArray) -> "Blocks":
        """A spread of blocks, without those that are constant or are more than a little `unusable`."""
        shape = min(SIDE, clip.shape[1]), min(SIDE, clip.shape[2])
        windows, spoilt = (
            sliding_window_view(a, shape, (1, 2))[:, :: SIDE // 2, :: SIDE // 2] for a in (clip, unusable)
        )
        count = int(np.prod(windows.shape[:3]))
        at = np.unravel_index(np.arange(0, count, windows.size // MOST_SAMPLES | 1), windows.shape[:3])
        blocks, spoilt = windows[at], spoilt[at].mean(axis=(1, 2, 3))
        usable = (spoilt <= max(0.02, np.quantile(spoilt, 0.2))) & np.ptp(blocks, axis=(2, 3)).any(axis=1)
        spectra = dctn(blocks[usable], axes=(2, 3), norm="ortho")
        frequency = np.add.outer(*(np.arange(n) / n for n in shape))
        fine = frequency >= 0.48 * frequency.max() + 1e-9
        coarse = (spectra[:, :, ~fine & (frequency > 0)] ** 2).sum(axis=(1, 2))
        rising = spectra[:, :, fine][..., np.argsort(frequency[fine], kind="stable")]
        return cls(blocks[usable].mean(axis=(1, 2, 3)), coarse, rising.mT)

    def sigma(self, among: NDArray | slice = slice(None), band: slice = FINEST) -> NDArray:
        """σ of each channel: the part of its fine detail that the other channels do not predict."""
        coarse, fine = self.coarse[among], self.fine[among, band]
        if not fine.size:
            return np.zeros(fine.shape[-1])
        count, coefficients, channels = fine.shape
        wanted = max(FLAT_SHARE * count, 4 * SAMPLES_PER_CHANNEL * channels / coefficients)
        samples = fine[np.argsort(coarse)[: int(np.ceil(wanted))]].reshape(-1, channels).astype(np.float64)
        gram = samples.T @ samples
        if len(samples) < SAMPLES_PER_CHANNEL * channels / 2:
            return np.sqrt(np.diag(gram) / len(samples))
        precision = np.linalg.inv(gram + 1e-12 * len(samples) * np.eye(channels))
        return np.diag(precision) ** -0.5 / (len(samples) - channels + 1) ** 0.5

    def is_white(self) -> bool:
        """Whether the detail is as strong at the finest scale as at a middle one. Texture fades toward the finest."""
        return bool(np.sum(self.sigma(band=MIDDLE) ** 2) <= 1.25 * np.sum(self.sigma() ** 2))

    def slope(self) -> float:
        """How fast the variance grows with brightness, as photon noise does; 0 unless it clearly grows."""
        bins = np.array_split(np.argsort(self.brightness), 5)
        if len(bins[-1]) < 20:
            return 0.0
        levels = np.array([self.brightness[part].mean() for part in bins])
        variances = np.array([np.mean(self.sigma(part) ** 2) for part in bins])
        if variances[-1] < 1.6 * variances[0] or np.corrcoef(levels, variances)[0, 1] < 0.9:
            return 0.0
        return float(np.polyfit(levels, variances, 1, w=1 / variances)[0])
