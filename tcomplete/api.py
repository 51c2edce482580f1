"""`restore` and `denoise` on arrays: check the input, normalise it, solve, and map the answer back."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete.axes import resolve_axes
from tcomplete.errors import InputError, UsageError
from tcomplete.masks import fit_mask
from tcomplete.methods import catalogue, find
from tcomplete.ops import device as devices
from tcomplete.ops.device import CPU
from tcomplete.solver import DENOISE, RESTORE, Method, Observer, Progress
from tcomplete.tiling.resources import Resources
from tcomplete.tiling.run import Run, Tiling
from tcomplete.tiling.source import Source

Tile = int | tuple[int, int] | str | None


@dataclass(frozen=True)
class Result:
    restored: NDArray = field(repr=False)
    """Same shape, type and scale as the input."""
    method: str
    """The method that ran: for `auto`, its choice."""
    parameters: dict[str, Any]
    """Every option of that method, those taken from the data included."""
    reason: str
    """Why `auto` chose that method."""
    converged: bool
    history: list[Progress] = field(repr=False)
    seconds: float
    tiling: Tiling | None = None
    """How the data was cut up, if it was. `history` is then that of the tile with the most iterations."""
    _noisy: NDArray | None = field(default=None, repr=False)

    @property
    def iterations(self) -> int:
        return len(self.history)

    @cached_property
    def sparse(self) -> NDArray | None:
        """What `denoise` removed, as floats in the input's units: restored + sparse = input. None for `restore`."""
        if self._noisy is None:
            return None
        removed = np.subtract(self._noisy, self.restored, dtype=np.result_type(self.restored.dtype, np.float32))
        return np.nan_to_num(removed, copy=False, posinf=0, neginf=0)


def restore(
    data: ArrayLike,
    missing: ArrayLike | None = None,
    *,
    method: str = "auto",
    axes: str | None = None,
    seed: int = 0,
    progress: Observer | None = None,
    memory: int | str | None = None,
    tile: Tile = None,
    jobs: int | None = None,
    device: str = CPU,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Fill the missing samples of `data`. Known samples come back bit for bit.

    `missing` is true or non-zero where a sample is missing; a 2-D mask applies to every channel and frame. NaN,
    infinity and the masked entries of a masked array are missing too. `progress` is called after each iteration.
    Large data is solved in tiles of side `tile`, on `jobs` cores or a Dask `scheduler`, within a working `memory` such
    as "2G". Other keywords are options of the method.
    """
    resources = Resources.of(memory, tile, jobs, device, scheduler)
    return run(find(RESTORE, method).configured(options), data, missing, axes, seed, progress, resources)


def denoise(
    data: ArrayLike,
    *,
    missing: ArrayLike | None = None,
    method: str = "auto",
    axes: str | None = None,
    seed: int = 0,
    progress: Observer | None = None,
    memory: int | str | None = None,
    tile: Tile = None,
    jobs: int | None = None,
    device: str = CPU,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Remove noise and outliers whose places are unknown.

    By default the noise is measured. `strength=0.5` removes half of it, `strength=1.5` takes it to be that much
    stronger, and `sigma=` gives its level as a share of the data's range.
    Missing samples, marked as for `restore`, have no influence and come back as they were.
    """
    resources = Resources.of(memory, tile, jobs, device, scheduler)
    return run(find(DENOISE, method).configured(options), data, missing, axes, seed, progress, resources)


def run(
    method: Method,
    data: ArrayLike,
    missing: ArrayLike | None,
    axes: str | None,
    seed: int,
    progress: Observer | None,
    resources: Resources | None = None,
) -> Result:
    """Apply a configured method of either task."""
    start, resources = time.perf_counter(), resources or Resources.of()
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UsageError(f"the seed cannot be {seed!r}; give a whole number from 0 up")
    check_device(method, resources)
    samples, axes, gaps = observed(data, missing, axes)
    if method.task == RESTORE and not gaps.any():
        return Result(samples.copy(), method.name, method.parameters, "nothing is missing", True, [], 0.0)

    solver = Run(method, Source(samples, axes, gaps, gaps if method.task == RESTORE else ~gaps), seed, resources)
    restored = samples.copy()
    with closing(solver.pieces(progress)) as pieces:
        for window, piece in pieces:
            restored[window] = piece
    ran, noisy = solver.method, samples.copy() if method.task == DENOISE else None
    outcome = solver.converged, solver.history, time.perf_counter() - start, solver.tiling
    return Result(restored, ran.name, ran.parameters, ran.reason, *outcome, noisy)


def check_device(method: Method, resources: Resources) -> None:
    """Refuse a GPU that the method cannot use, or that is not here although the work is."""
    if resources.device == CPU:
        return
    if not method.on_gpu:
        able = ", ".join(name for name, other in catalogue(method.task).items() if other.on_gpu)
        raise UsageError(f"{method.name} has no GPU path; use the device cpu, or one of {able}")
    if not resources.scheduler:
        devices.open_gpu(resources.device)


def observed(data: ArrayLike, missing: ArrayLike | None, axes: str | None) -> tuple[NDArray, str, NDArray[np.bool_]]:
    """The checked samples, their axes, and a mask of all that is missing."""
    samples = np.asarray(data)
    if samples.dtype.kind not in "biuf":
        raise InputError(f"the data has type {samples.dtype}; give real numbers")
    axes = resolve_axes(samples.shape, axes)
    if not samples.size:
        raise InputError(f"the data is empty, with shape {samples.shape}; give at least one sample")
    gaps = np.ascontiguousarray(~np.isfinite(samples) | np.ma.getmask(data))
    if missing is not None:
        gaps |= fit_mask(missing, samples.shape, axes)
    if gaps.all():
        raise InputError("every sample is missing; white or true marks what is missing, so the mask may need inverting")
    return samples, axes, gaps
