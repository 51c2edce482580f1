"""Write the README's picture: the sample photos damaged, and restored at the defaults."""

from pathlib import Path

import numpy as np

import tcomplete

ROOT = Path(__file__).parents[1]


def main():
    cat = tcomplete.read(ROOT / "sample_data/photo.png").samples
    lost = tcomplete.damage(cat, "entries:0.8")
    noisy = tcomplete.damage(tcomplete.read(ROOT / "tcomplete/samples/astronaut.png").samples, "impulse:0.2").samples
    pictures = [lost.samples, tcomplete.restore(lost.samples, lost.missing).restored]
    pictures += [noisy, tcomplete.denoise(noisy).restored]
    tcomplete.write(ROOT / "docs/before-after.png", np.hstack(pictures), overwrite=True)


if __name__ == "__main__":
    main()
