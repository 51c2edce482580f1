"""Factor files, configs and reports of version 1, as the first release stored them, still open and repeat."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tcomplete

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def stored(cli):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("format", ["cp", "tucker", "tsvd", "tt", "tr"])
def test_factors_expand_to_the_same_cube(format):
    expected = np.load(RELEASED / f"{format}.expanded.npy")
    np.testing.assert_allclose(tcomplete.expand(RELEASED / f"{format}.npz"), expected, atol=1)


@pytest.mark.parametrize("report", ["restore.json", "denoise.json", "compare.json"])
def test_a_report_repeats_no_worse(cli, stored, report):
    before = json.loads(Path(report).read_text(encoding="utf-8"))["results"]
    now = cli("compare", "--config", report, "--json").rows
    assert [row["method"] for row in now] == [row["method"] for row in before]
    for old, new in zip(before, now, strict=True):
        assert new["before"]["psnr"] == pytest.approx(old["before"]["psnr"])
        assert new["after"]["psnr"] > old["after"]["psnr"] - 0.3


def test_configs_mean_what_they_did(cli, stored):
    (row,) = cli("restore", "cube.npy", "--config", "settings.toml", "--json").rows
    assert (row["method"], row["seed"], row["parameters"]["tol"]) == ("halrtc", 3, 1e-4)
    rows = cli("compare", "--config", "experiment.toml", "--json").rows
    assert len(rows) == 6 and {row["status"] for row in rows} == {"done"}
