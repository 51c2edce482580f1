"""Telling a low-rank table from a picture."""

import numpy as np
from numpy.typing import NDArray

FEWEST_ROWS = 8


def is_table(picture: NDArray) -> bool:
    """Whether rows resemble one another beyond chance, yet their neighbours no more than others; columns too.

    The picture is (rows, columns, channels), and may be a masked array.
    """
    if min(picture.shape[:2]) < FEWEST_ROWS:
        return False
    medians = np.ma.median(picture.reshape(-1, picture.shape[-1]), axis=0)
    signs = np.ma.filled(np.sign(picture - medians), 0)  # signs, so that outliers have no leverage
    known_share = np.ma.count(picture) / picture.size

    def unordered(lines: NDArray) -> bool:
        lines = lines.reshape(len(lines), -1)
        likeness = lines @ lines.T / lines.shape[1]
        neighbours, others = np.diag(likeness, 1), likeness[np.triu_indices(len(lines), 2)]
        chance = known_share * lines.shape[1] ** -0.5
        return bool(others.std() > 1.5 * chance and neighbours.mean() - others.mean() < 0.5 * others.std())

    return unordered(signs) and unordered(signs.swapaxes(0, 1))
