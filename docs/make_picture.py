"""Write the README's picture: real damage in the sample data, before and after the defaults."""

from pathlib import Path

import numpy as np
from PIL import Image

import tcomplete

ROOT = Path(__file__).parents[1]
NOISY_BAND, SIDE = 35, 320


def shown(before, after):
    """Both on the stretch of the second, and enlarged."""
    low, high = np.quantile(after, [0.02, 0.98], axis=(0, 1))
    margin = (high - low) / 6
    for samples in (before, after):
        levels = np.nan_to_num((samples - low + margin) / (high - low + 2 * margin)).clip(0, 1) * 255
        yield np.array(Image.fromarray(levels.astype(np.uint8)).convert("RGB").resize((SIDE, SIDE), Image.NEAREST))


def main():
    cube = tcomplete.read(ROOT / "sample_data/cube.npy").samples
    files = [tcomplete.read(path) for path in sorted((ROOT / "sample_data/dates").iterdir())]
    dates = np.stack([np.where(file.missing, np.nan, file.samples) for file in files]).astype(np.float32)
    pictures = [
        *shown(cube[..., NOISY_BAND], tcomplete.denoise(cube).restored[..., NOISY_BAND]),
        *shown(dates[0, ..., ::-1], tcomplete.restore(dates).restored[0, ..., ::-1]),
    ]
    tcomplete.write(ROOT / "docs/before-after.png", np.hstack(pictures), overwrite=True)


if __name__ == "__main__":
    main()
