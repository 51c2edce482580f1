"""How close a result is to its reference."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete.axes import PLANAR, permutation, resolve_axes
from tcomplete.errors import InputError, UsageError
from tcomplete.levels import nominal_range
from tcomplete.masks import fit_mask
from tcomplete.ops.threads import parallel_map

SSIM_WINDOW = 11
"""The side of Wang's Gaussian window, of σ 1.5. Smaller pictures have no SSIM."""

STRIP = 256


@dataclass(frozen=True)
class Score:
    psnr: float
    """In dB over all samples; infinite if they are equal."""
    ssim: float | None
    """The mean over all channels, bands and frames."""
    data_range: float
    """The peak of the PSNR and the range of the SSIM."""
    psnr_missing: float | None = None
    """Over the missing samples alone."""
    sam: float | None = None
    """The mean spectral angle of a cube, in degrees."""
    ergas: float | None = None
    per: str | None = None
    """What the next two run over: "frame", "slice" or "band"."""
    psnr_each: list[float | None] = field(default_factory=list, repr=False)
    ssim_each: list[float | None] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Estimate:
    """The error on known samples that were hidden from the method."""

    psnr: float
    """In dB. It estimates `Score.psnr_missing`."""
    rmse: float
    """In the data's units."""
    data_range: float
    samples: int
    """How many were hidden."""
    share: float
    """Their share of the known samples."""

    @classmethod
    def of(cls, errors: NDArray, share: float, data_range: float) -> "Estimate":
        rmse = float(np.sqrt(np.mean(errors**2)))
        return cls(_decibels((rmse / data_range) ** 2), rmse, float(data_range), errors.size, share)


def score(
    result: ArrayLike,
    reference: ArrayLike,
    *,
    missing: ArrayLike | None = None,
    ignore: ArrayLike | None = None,
    axes: str | None = None,
    data_range: float | None = None,
) -> Score:
    """PSNR and SSIM, and for cubes the spectral angle and ERGAS.

    `missing` adds the PSNR of those samples alone. Samples under `ignore`, and NaN in the reference, are not scored;
    NaN in the result counts as 0. The default `data_range` is the reference's nominal range.
    """
    ours, truth = np.asarray(result), np.asarray(reference)
    if ours.shape != truth.shape:
        raise InputError(f"the reference has shape {truth.shape} but the data has {ours.shape}; give a matching one")
    axes = resolve_axes(truth.shape, axes)
    valid = np.isfinite(truth) & ~np.ma.getmask(reference)
    if ignore is not None:
        valid &= ~fit_mask(ignore, truth.shape, axes)
    if not valid.any():
        raise InputError("every sample of the reference is missing; give one with data")
    if data_range is None:
        low, high = nominal_range(truth if valid.all() else truth[valid])
        data_range = high - low
    if not 0 < data_range < np.inf:
        raise UsageError(f"the data range cannot be {data_range}; give a number above 0")
    gaps = valid & (False if missing is None else fit_mask(missing, truth.shape, axes))

    order = permutation(axes, PLANAR)
    planar = "".join(axes[n] for n in order)
    arrays = [array.transpose(order) for array in (ours, truth, valid, gaps)]
    leading = arrays[0].shape[:-2]
    planes = parallel_map(lambda at: _plane_sums([array[at] for array in arrays], data_range), np.ndindex(leading))
    sums = np.reshape(planes, (*leading, -1))
    error, count, ssim, windows, gap_error, gap_count, _ = sums.reshape(-1, sums.shape[-1]).sum(0)
    letter = next((letter for letter in "TZB" if letter in planar), None)
    each: NDArray = _along(sums, planar.index(letter)) if letter else np.empty((0, 0))
    return Score(
        psnr=_decibels(error / count),
        ssim=_ratio(ssim, windows),
        data_range=float(data_range),
        psnr_missing=_decibels(gap_error / gap_count) if gap_count else None,
        sam=_spectral_angle(ours, truth, valid, axes.index("B"), data_range) if "B" in axes else None,
        ergas=_ergas(_along(sums, planar.index("B"))) if "B" in axes else None,
        per={"T": "frame", "Z": "slice", "B": "band"}.get(letter or ""),
        psnr_each=[_decibels(row[0] / row[1]) if row[1] else None for row in each],
        ssim_each=[_ratio(row[2], row[3]) for row in each],
    )


def _unit(samples: NDArray, valid: NDArray, data_range: float) -> NDArray:
    """Floats with a range of 1, and 0 where there is nothing to score."""
    unit = np.zeros(samples.shape, np.result_type(samples.dtype, np.float32))
    return np.divide(samples, data_range, out=unit, where=valid & np.isfinite(samples), dtype=unit.dtype)


def _plane_sums(planes: list[NDArray], data_range: float) -> tuple[float, ...]:
    """For one picture, each with its count: squared error, SSIM, and squared error in the gaps. Then the signal."""
    valid, gaps = (np.ascontiguousarray(plane) for plane in planes[2:])
    ours, truth = (_unit(plane, valid, data_range) for plane in planes[:2])
    squares = np.square(ours - truth, dtype=np.float64)
    ssim, windows = _ssim_sum(ours, truth, valid)
    counts = int(np.count_nonzero(valid)), int(np.count_nonzero(gaps))
    return squares.sum(), counts[0], ssim, windows, np.sum(squares * gaps), counts[1], truth.sum(dtype=np.float64)


def _ssim_sum(ours: NDArray, truth: NDArray, valid: NDArray) -> tuple[float, int]:
    """The sum of the SSIM map over its valid pixels, and their count. Strips of rows keep the work in cache."""
    from skimage.metrics import structural_similarity

    if min(truth.shape) < SSIM_WINDOW:
        return 0.0, 0
    # The variances are differences of squares, which float32 cannot hold far from 0.
    wide = np.float64 if np.abs(truth).max() > 4 else np.float32
    inner, total = (slice(SSIM_WINDOW // 2, -(SSIM_WINDOW // 2)),) * 2, 0.0
    for top in range(0, len(truth) - SSIM_WINDOW + 1, STRIP):
        rows = slice(top, top + STRIP + SSIM_WINDOW - 1)
        _, similarity = structural_similarity(
            ours[rows].astype(wide, copy=False),
            truth[rows].astype(wide, copy=False),
            data_range=1.0,
            gaussian_weights=True,
            sigma=1.5,
            use_sample_covariance=False,
            full=True,
        )
        total += similarity[inner].sum(where=valid[rows][inner], dtype=np.float64)
    return total, int(np.count_nonzero(valid[inner]))


def _along(sums: NDArray, axis: int) -> NDArray:
    """The sums for each position along one leading axis."""
    return sums.sum(tuple(n for n in range(sums.ndim - 1) if n != axis))


def _decibels(mean_square: float) -> float:
    return float(-10 * np.log10(mean_square)) if mean_square else np.inf


def _ratio(total: float, count: float) -> float | None:
    return float(total / count) if count else None


def _ergas(bands: NDArray) -> float | None:
    """100 times the root mean, over the bands, of (RMSE / mean)²."""
    error, count, *_, signal = bands[bands[:, -1] != 0].T
    return float(100 * np.sqrt(np.mean(error * count / signal**2))) if signal.size else None


def _spectral_angle(ours: NDArray, truth: NDArray, valid: NDArray, axis: int, data_range: float) -> float | None:
    """The mean over the pixels where neither spectrum is zero."""
    a, b = (np.moveaxis(_unit(array, valid, data_range), axis, -1) for array in (ours, truth))
    ab, aa, bb = (np.einsum("...b,...b->...", x, y, dtype=np.float64) for x, y in ((a, b), (a, a), (b, b)))
    lit = aa * bb > 0
    return float(np.degrees(np.arccos((ab[lit] / np.sqrt((aa * bb)[lit])).clip(-1, 1))).mean()) if lit.any() else None
