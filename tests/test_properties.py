"""What the defaults promise for any array, on seeded examples."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import tcomplete

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@st.composite
def arrays(draw):
    """A smooth scene of any layout, type and scale, with any amount of noise and some constant part; and its axes."""
    axes = draw(st.sampled_from(["HW", "HWC", "HWB", "THW", "THWC"]))
    sizes = {"H": (1, 40), "W": (1, 40), "C": (1, 4), "B": (2, 12), "T": (1, 6)}
    shape = [draw(st.integers(*sizes[letter])) for letter in axes]
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    unit = gaussian_filter(rng.random(shape), 2) + rng.normal(0, draw(st.sampled_from([0, 0.01, 0.1])), shape)
    unit[rng.random(shape) < draw(st.sampled_from([0, 0, 0.1]))] = 1
    unit[: draw(st.integers(0, 20))] *= draw(st.sampled_from([0, 1]))
    dtype, peak = draw(st.sampled_from([("?", 1.5), ("u1", 4), ("u1", 255), ("i2", 3e4), ("f4", 1e-6), ("f8", 1e9)]))
    return (unit.clip(0, 1) * peak).astype(dtype), axes


@seeded
@given(arrays(), st.sampled_from([{}, {"strength": 2}, {"sigma": 0.05}, {"tile": 24}]))
def test_denoise_keeps_shape_type_and_range_and_repeats(array, options):
    data, axes = array
    restored = tcomplete.denoise(data, axes=axes, **options).restored
    assert (restored.shape, restored.dtype) == (data.shape, data.dtype)
    low, high = float(data.min()), float(data.max())
    assert low - (high - low) / 2 <= restored.min() <= restored.max() <= high + (high - low) / 2
    assert np.array_equal(tcomplete.denoise(data, axes=axes, jobs=1, **options).restored, restored)


@seeded
@given(arrays(), st.floats(0.05, 0.7), st.sampled_from(["restore", "denoise"]))
def test_only_the_wanted_samples_change_and_those_under_the_mask_do_not_matter(array, share, task):
    data, axes = array
    missing = np.random.default_rng(0).random(data.shape) < share
    missing.flat[0] = False
    one, other = (
        getattr(tcomplete, task)(np.where(missing, filler, data), missing=missing, axes=axes, effort="fast").restored
        for filler in (data.min(), data.max())
    )
    wanted = missing if task == "restore" else ~missing
    assert np.array_equal(one[wanted], other[wanted]) and np.isfinite(one).all()
    assert np.array_equal(one[~wanted], np.where(missing, data.min(), data)[~wanted])
