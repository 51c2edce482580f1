"""Masks: which samples are missing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete.errors import InputError


def fit_mask(mask: ArrayLike, shape: tuple[int, ...], axes: str) -> NDArray[np.bool_]:
    """Spread a mask over data of `shape`: it may be one picture, one for each frame, or one value for each sample."""
    mask = np.asarray(mask) != 0
    for covered in (axes, axes.replace("C", "").replace("B", ""), "HW"):
        sizes = [size for size, letter in zip(shape, axes, strict=True) if letter in covered]
        if mask.ndim == len(sizes) and all(
            have == want or (have == 1 and covered == axes) for have, want in zip(mask.shape, sizes, strict=True)
        ):
            absent = [n for n, letter in enumerate(axes) if letter not in covered]
            return np.broadcast_to(np.expand_dims(mask, absent), shape)
    picture = tuple(size for size, letter in zip(shape, axes, strict=True) if letter in "HW")
    raise InputError(f"the mask has shape {mask.shape} but the data has {shape}; give a mask of {picture} or {shape}")
