"""Masks: which samples are missing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete.errors import InputError

WIDEST_GAP = 31
"""Pixels across which nodata still counts as a gap. Landsat 7's scan gaps reach 14, and 28 in its sharpest band."""

DEEPEST_NOTCH = 8
"""Pixels by which a collar's ragged edge may bite into the scene."""

SMALLEST_COLLAR = 6
"""Fewer pixels than this in a corner are lost samples, not a collar."""


def fit_mask(mask: ArrayLike, shape: tuple[int, ...], axes: str) -> NDArray[np.bool_]:
    """Spread a mask over data of `shape`: it may be one picture, one for each frame, or one value for each sample."""
    mask = np.asarray(mask) != 0
    for covered in (axes, axes.replace("C", "").replace("B", ""), "HW", "HWCB"):
        sizes = [size for size, letter in zip(shape, axes, strict=True) if letter in covered]
        if mask.ndim == len(sizes) and all(
            have == want or (have == 1 and covered == axes) for have, want in zip(mask.shape, sizes, strict=True)
        ):
            absent = [n for n, letter in enumerate(axes) if letter not in covered]
            mask = np.expand_dims(mask, absent)
            # NumPy is slow on a short last axis that is only broadcast.
            return np.broadcast_to(mask.repeat(shape[-1], -1) if mask.shape[-1] == 1 else mask, shape)
    picture = tuple(size for size, letter in zip(shape, axes, strict=True) if letter in "HW")
    raise InputError(f"the mask has shape {mask.shape} but the data has {shape}; give a mask of {picture} or {shape}")


def other_axes(axes: str) -> tuple[int, ...]:
    """The positions of all axes but rows and columns."""
    return tuple(n for n, letter in enumerate(axes) if letter not in "HW")


def dilate(mask: NDArray[np.bool_], axes: str, radius: int) -> NDArray[np.bool_]:
    """Grow a mask by `radius` pixels in every direction, within each picture."""
    from scipy import ndimage

    sizes = [2 * min(radius, size) + 1 if letter in "HW" else 1 for size, letter in zip(mask.shape, axes, strict=True)]
    return ndimage.maximum_filter(mask, sizes, mode="constant")


def collar(absent: NDArray[np.bool_], axes: str) -> NDArray[np.bool_]:
    """The nodata around a scene, as opposed to the gaps in it.

    It is what no band or date covers, is wider than a scan gap, and reaches a corner of the picture. Scan gaps that
    run out into it are not part of it, but the notches of a ragged edge are.
    """
    void = np.asarray(absent.all(other_axes(axes)))
    corners = np.ix_([0, -1], [0, -1])
    outside = np.zeros_like(void)
    if void[corners].any():
        from scipy import ndimage

        padded = np.pad(void, WIDEST_GAP, constant_values=True)
        wide = ndimage.maximum_filter(ndimage.minimum_filter(padded, WIDEST_GAP), WIDEST_GAP)
        regions = ndimage.label(wide[WIDEST_GAP:-WIDEST_GAP, WIDEST_GAP:-WIDEST_GAP])[0]
        for region in np.setdiff1d(regions[corners], [0]):
            if np.count_nonzero(part := regions == region) >= SMALLEST_COLLAR:
                outside |= part
        inlets = ndimage.label(void & ~outside)[0]
        deep = ~ndimage.maximum_filter(outside, 2 * DEEPEST_NOTCH + 1)
        notches = np.setdiff1d(inlets[ndimage.binary_dilation(outside)], inlets[deep])
        outside |= void & np.isin(inlets, notches)
    return np.broadcast_to(np.expand_dims(outside, other_axes(axes)), absent.shape)
