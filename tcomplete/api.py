"""`restore` and `denoise` on arrays: check the input, normalise it, solve, and map the answer back."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tcomplete.axes import resolve_axes
from tcomplete.errors import InputError, UsageError
from tcomplete.masks import fit_mask
from tcomplete.methods import catalogue, find
from tcomplete.ops.device import CPU, check_name, to_device, to_host
from tcomplete.scale import Scale
from tcomplete.solver import DENOISE, RESTORE, Method, Observer, Problem, Progress, solve

EXACT_SAMPLES = 1 << 20
"""Continuous float64 data up to this size is solved tightly by default: it may well be exactly low-rank."""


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
    device: str = CPU,
    **options: Any,
) -> Result:
    """Fill the missing samples of `data`. Known samples come back bit for bit.

    `missing` is true or non-zero where a sample is missing; a 2-D mask applies to every channel and frame. NaN,
    infinity and the masked entries of a masked array are missing too. `progress` is called after each iteration.
    Other keywords are options of the method.
    """
    return run(find(RESTORE, method).configured(options), data, missing, axes, seed, progress, device)


def denoise(
    data: ArrayLike,
    *,
    missing: ArrayLike | None = None,
    method: str = "auto",
    axes: str | None = None,
    seed: int = 0,
    progress: Observer | None = None,
    device: str = CPU,
    **options: Any,
) -> Result:
    """Remove noise and outliers whose places are unknown.

    Missing samples, marked as for `restore`, have no influence and come back as they were.
    """
    return run(find(DENOISE, method).configured(options), data, missing, axes, seed, progress, device)


def run(
    method: Method,
    data: ArrayLike,
    missing: ArrayLike | None,
    axes: str | None,
    seed: int,
    progress: Observer | None,
    device: str = CPU,
) -> Result:
    """Apply a configured method of either task."""
    start = time.perf_counter()
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UsageError(f"the seed cannot be {seed!r}; give a whole number from 0 up")
    check_device(method, device)
    samples, axes, gaps = observed(data, missing, axes)
    if method.task == RESTORE and not gaps.any():
        return Result(samples.copy(), method.name, method.parameters, "nothing is missing", True, [], 0.0)

    scale = Scale.of(samples[~gaps], method.centre)
    method = method.with_accuracy(samples.dtype == np.float64 and not scale.quantum and samples.size <= EXACT_SAMPLES)
    with np.errstate(over="ignore", invalid="ignore"):  # anything may lie under the mask
        unit = scale.to_unit(samples, np.dtype(method.precision))
    np.copyto(unit, 0, where=gaps)
    problem = Problem(to_device(unit, device), axes, to_device(gaps, device), scale.quantum, seed, scale.floor)
    solution = solve(method, problem, progress)

    restored = scale.from_unit(to_host(solution.estimate), samples.dtype)
    np.copyto(restored, samples, where=~gaps if method.task == RESTORE else gaps)
    ran, noisy = solution.method, samples.copy() if method.task == DENOISE else None
    seconds = time.perf_counter() - start
    return Result(restored, ran.name, ran.parameters, ran.reason, solution.converged, solution.history, seconds, noisy)


def check_device(method: Method, device: str) -> None:
    check_name(device)
    if device != CPU and not method.on_gpu:
        able = ", ".join(name for name, other in catalogue(method.task).items() if other.on_gpu)
        raise UsageError(f"{method.name} has no GPU path; use the device cpu, or one of {able}")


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
