"""The nuclear-norm methods against the papers' algorithms as printed, and against planted truth."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
import textbook
from skimage.data import astronaut

import tcomplete
from tcomplete.methods import find
from tcomplete.solver import DENOISE, RESTORE

CONFIGS = Path(__file__).parents[1] / "configs"
PRINTED = {
    "halrtc": textbook.halrtc,
    "tnn": textbook.tnn,
    "trpca-tnn": textbook.tnn,
    "tctv": lambda data, missing: textbook.tctv(data, missing, (0, 1)),
    "trpca-tctv": lambda data, missing: textbook.tctv(data, missing, (0, 1)),
}
PHOTO = astronaut()[40:240:5, 120:340:5] / 255


def task_of(name):
    return DENOISE if "pca" in name else RESTORE


def damaged_photo(name):
    rng = np.random.default_rng(0)
    hit = rng.random(PHOTO.shape) < (0.2 if task_of(name) == DENOISE else 0.6)
    return (np.where(hit, rng.random(PHOTO.shape), PHOTO), None) if task_of(name) == DENOISE else (PHOTO * ~hit, hit)


def run(name, data, missing=None, **options):
    return getattr(tcomplete, task_of(name))(data, missing=missing, method=name, **options)


def error(x, truth):
    return np.linalg.norm(x - truth) / np.linalg.norm(truth)


def low_tubal_rank(n, tubes, rank, rng):
    left, right = (np.fft.fft(rng.normal(0, n**-0.5, shape)) for shape in [(n, rank, tubes), (rank, n, tubes)])
    return np.fft.ifft(np.einsum("irk,rjk->ijk", left, right)).real


def low_tucker_rank(n, rank, rng):
    """Factors of ±1 spread the energy evenly, as exact recovery requires."""
    factors = rng.choice([-1.0, 1.0], (3, n, rank))
    return np.einsum("abc,ia,jb,kc->ijk", rng.normal(size=[rank] * 3), *factors, optimize=True)


@pytest.mark.parametrize("name", PRINTED)
def test_preset_matches_the_paper_and_defaults_lose_nothing(name):
    data, missing = damaged_photo(name)
    printed = PRINTED[name](data, missing)
    preset = tomllib.loads((CONFIGS / f"{name}-paper.toml").read_text("utf-8"))
    assert error(run(name, data, missing, **preset["options"]).restored, printed) < 1e-3

    fast = run(name, data.astype(np.float32), missing)
    assert fast.converged and fast.iterations < 30
    assert 20 * np.log10(error(fast.restored, PHOTO) / error(printed, PHOTO)) < 0.1


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*-paper.toml")), ids=lambda path: path.stem)
def test_preset_is_valid(path):
    preset = tomllib.loads(path.read_text("utf-8"))
    method = find(task_of(preset["method"]), preset["method"]).configured(preset["options"])
    assert method.parameters.items() >= preset["options"].items()


@pytest.mark.parametrize(
    ("name", "share"), [("trpca-tnn", 0.1), ("trpca-tnn", 0.2), ("trpca-truncated", 0.1), ("trpca-tctv", 0.05)]
)
def test_recovers_low_tubal_rank_exactly(name, share):
    rng = np.random.default_rng(0)
    low = low_tubal_rank(40, 40, 4, rng)
    sparse = (rng.random(low.shape) < share) * rng.choice([-1.0, 1.0], low.shape)
    result = tcomplete.denoise(low + sparse, method=name, tol=1e-8)

    assert result.converged and error(result.restored, low) < 1e-5 and error(result.sparse, sparse) < 1e-5
    assert np.linalg.matrix_rank(np.fft.fft(result.restored).transpose(2, 0, 1), tol=1e-5).max() == 4


@pytest.mark.parametrize("name", ["halrtc", "tnn", "tctv", "rpca", "trpca-snn"])
def test_recovers_a_planted_tensor_at_its_defaults(name):
    rng = np.random.default_rng(1)
    low = low_tucker_rank(30, 2, rng)
    hit = rng.random(low.shape) < (0.05 if task_of(name) == DENOISE else 0.5)
    data = low + hit * rng.choice([-1, 1], low.shape) * 5 * low.std()
    assert error(run(name, data, hit if task_of(name) == RESTORE else None).restored, low) < 1e-3


def test_outliers_of_any_size_are_removed():
    rng = np.random.default_rng(2)
    low = low_tubal_rank(30, 10, 2, rng).astype(np.float32)
    data = np.where(rng.random(low.shape) < 0.05, np.float32(-9999), low)
    assert error(tcomplete.denoise(data, method="trpca-tnn").restored, low) < 0.02


@pytest.mark.parametrize("name", [*PRINTED, "rpca", "trpca-snn"])
def test_a_threshold_that_zeroes_everything_is_not_convergence(name):
    data, missing = damaged_photo(name)
    assert not run(name, data, missing, penalty=1e-9, growth=1.05, max_iter=30).converged


def test_truncation_to_everything_is_trpca_tnn():
    data, _ = damaged_photo("trpca-tnn")
    assert error(run("trpca-truncated", data, delta=1).restored, run("trpca-tnn", data).restored) < 1e-9
