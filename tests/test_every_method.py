"""What every registered method promises, whatever its model."""

import numpy as np
import pytest

import tcomplete
from tcomplete.methods import catalogue
from tcomplete.solver import DENOISE, RESTORE
from tcomplete.solver.options import options_of

FILLERS, DENOISERS = list(catalogue(RESTORE)), list(catalogue(DENOISE))
EVERY = [(task, name) for task in (RESTORE, DENOISE) for name in catalogue(task)]
SHAPES = {"HW": (21, 26), "HWC": (19, 22, 3), "HWB": (14, 15, 12), "THW": (9, 14, 13), "THWC": (6, 13, 14, 3)}


def scene(shape, seed=0):
    """Two smooth rank-one terms, in 0..1."""
    rng = np.random.default_rng(seed)
    total = 0
    for _ in range(2):
        waves = [1.3 + np.cos(np.linspace(0, rng.uniform(2, 4), n) + rng.uniform(0, 6)) for n in shape]
        total = total + np.prod(np.meshgrid(*waves, indexing="ij"), axis=0)
    return total / total.max()


def levels(shape):
    return np.rint(255 * scene(shape)).astype(np.uint8)


def scattered(shape, share, seed=1):
    return np.random.default_rng(seed).random(shape) < share


def run(task, name, data, missing=None, **keywords):
    return getattr(tcomplete, task)(data, missing=missing, method=name, **keywords)


def damaged(task, clean):
    """The data and the mask for a task: 40% missing, or 5% of outliers."""
    if task == RESTORE:
        missing = scattered(clean.shape, 0.4)
        return np.where(missing, 0, clean), missing
    outliers = np.random.default_rng(2).integers(0, 256, clean.shape, np.uint8)
    return np.where(scattered(clean.shape, 0.05), outliers, clean), None


def rms(a, b):
    return np.sqrt(np.mean((np.asarray(a, float) - b) ** 2))


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize(("task", "name"), EVERY)
def test_repairs_every_kind_of_data(task, name, axes):
    clean = levels(SHAPES[axes])
    data, missing = damaged(task, clean)
    before = data.copy()
    result = run(task, name, data, missing, axes=axes)

    assert (result.restored.shape, result.restored.dtype) == (clean.shape, clean.dtype)
    assert np.array_equal(data, before)
    assert result.iterations > 0
    if task == RESTORE:
        assert np.array_equal(result.restored[~missing], clean[~missing])
        assert rms(result.restored, clean) < 0.5 * rms(np.where(missing, clean.mean(), clean), clean)
    else:
        assert np.array_equal(result.restored + result.sparse, data)
        assert rms(result.restored, clean) < rms(data, clean)


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_ignores_what_lies_under_the_mask_and_the_order_of_the_axes(task, name):
    clean = scene(SHAPES["HWC"]).astype(np.float32)
    missing = scattered(clean.shape, 0.3)
    first = run(task, name, np.where(missing, np.float32(1e30), clean), missing).restored
    second = run(task, name, np.where(missing, np.nan, clean).transpose(2, 1, 0), axes="CWH").restored
    compared = missing if task == RESTORE else ~missing
    assert np.array_equal(first[compared], second.transpose(2, 1, 0)[compared])


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_dark_data_is_repaired_as_well_as_bright_data(task, name):
    clean = levels(SHAPES["HWC"])
    data, missing = damaged(task, clean)
    bright = run(task, name, data.astype(np.float32), missing)
    dark = run(task, name, (data * 2.0**-30).astype(np.float32), missing)
    assert rms(dark.restored * 2.0**30, bright.restored) < 0.01


@pytest.mark.parametrize("value", [0, 1, 200])
@pytest.mark.parametrize(("task", "name"), EVERY)
def test_constant_data_stays_constant(task, name, value):
    data = np.full((12, 11, 3), value, np.uint8)
    missing = scattered(data.shape, 0.5) if task == RESTORE else None
    assert np.abs(run(task, name, data, missing).restored.astype(int) - value).max() <= value // 100


@pytest.mark.parametrize("name", FILLERS)
def test_does_not_claim_convergence_with_99_percent_left_unfilled(name):
    clean = (100 + levels((24, 24, 24)) // 2).astype(np.uint8)
    missing = scattered(clean.shape, 0.99)
    result = tcomplete.restore(clean, missing, method=name)
    assert not result.converged or rms(result.restored, clean) < 0.5 * rms(clean * ~missing, clean)


@pytest.mark.parametrize("shape", [(1, 2), (3, 2), (1, 9, 3), (2, 2, 1), (1, 3, 3, 3), (2, 3, 4, 3, 5)])
@pytest.mark.parametrize(("task", "name"), EVERY)
def test_takes_tiny_arrays(task, name, shape):
    data = np.random.default_rng(0).random(shape, np.float32)
    missing = np.arange(data.size).reshape(shape) == 1
    assert np.isfinite(run(task, name, data, missing if task == RESTORE else None).restored).all()


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_reported_parameters_repeat_the_run(task, name):
    data, missing = damaged(task, levels(SHAPES["HWC"]))
    first = run(task, name, data, missing)
    assert np.array_equal(run(task, first.method, data, missing, **first.parameters).restored, first.restored)


@pytest.mark.parametrize(("task", "name"), EVERY)
def test_is_documented(task, name):
    method = catalogue(task)[name]
    assert method.__doc__ and method.advice
    assert all(option.help.endswith(".") for option in options_of(method).values())
