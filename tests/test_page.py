"""The HTML report in a real browser, and the pictures that go into it."""

import shutil
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tcomplete
from tcomplete.io import Header
from tcomplete.report.preview import Shown

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("no Chromium or Chrome is on PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright, which drives the browser, is missing")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser, cli):
    """Opens page.html, and afterwards checks that it logged nothing and asked for nothing else."""
    page, url, complaints = browser.new_page(offline=True), Path("page.html").absolute().as_uri(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda sent: sent.url == url or sent.url.startswith("data:") or complaints.append(sent.url))

    def open_page():
        page.goto(url)
        page.wait_for_function(
            "() => [...document.querySelectorAll('section:not([hidden]) img')].every(x => x.naturalWidth)"
        )
        return page

    yield open_page
    page.close()
    assert not complaints


def shown(page, selector):
    source = page.locator(f".result:visible {selector}").get_attribute("src")
    return np.asarray(Image.open(BytesIO(b64decode(source.partition(",")[2]))))


def captions(page):
    return page.locator("figcaption:visible").all_inner_texts()


def test_a_photo_slides_and_zooms(restore, smooth, visit):
    np.save("a.npy", smooth(60, 160, 3))
    restore("a.npy", "--damage", "pixels:0.7", "-o", "out/", "--report", "page.html")
    page = visit()
    assert np.array_equal(shown(page, ".left img"), np.load("out/damaged.npy"))
    assert np.array_equal(shown(page, ".right img"), np.load("out/restored.npy"))
    assert np.array_equal(shown(page, "[data-layer=mask]") > 0, np.asarray(Image.open("out/mask.png")) > 0)
    assert {"Convergence", "Error against the clean data"} <= set(captions(page))

    def black_share():
        return (np.asarray(Image.open(BytesIO(page.locator(".stage").screenshot())))[..., :3].max(-1) == 0).mean()

    assert black_share() == pytest.approx(0.7 * 0.5, abs=0.03)
    box = page.locator(".stage").bounding_box()
    page.locator(".slider").hover()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 50)
    page.mouse.up()
    assert black_share() == pytest.approx(0.7 * 0.9, abs=0.03)
    page.locator(".slider").press("ArrowLeft")
    assert page.locator(".slider").get_attribute("aria-valuenow") == "88"
    page.locator(".stage").dblclick()
    assert page.locator(".left img").bounding_box()["width"] == pytest.approx(2 * box["width"], abs=4)
    page.locator(".pick-left").select_option("reference")
    assert np.array_equal(shown(page, ".left img"), np.load("a.npy"))


def test_a_clip_steps_through_its_frames(cli, smooth, visit):
    np.save("a.npy", smooth(6, 24, 32, 3))
    cli("denoise", "a.npy", "--damage", "impulse", "-m", "median", "-o", "out.npy", "--report", "page.html")
    page = visit()
    page.locator(".next").click()
    assert page.locator(".label").inner_text() == "Frame 5 of 6."
    assert np.array_equal(shown(page, ".right img"), np.load("out.npy")[4])
    assert "PSNR of each frame" in captions(page)


def test_a_separated_clip_shows_each_frame_beside_its_background(cli, smooth, visit):
    clip = np.stack([smooth(24, 64, 3)] * 8)
    for n, frame in enumerate(clip):
        frame[8:16, 8 * n : 8 * n + 8] = 0
    np.save("a.npy", clip)
    cli("separate", "a.npy", "--report", "page.html")
    page = visit()
    assert np.array_equal(shown(page, ".left img"), clip[4])
    assert np.array_equal(shown(page, ".right img"), tcomplete.read("a.separated/background.mkv").samples[4])


def test_a_cube_has_false_colour_bands_and_spectra(restore, smooth, visit):
    np.save("a.npy", smooth(24, 32, 20, dtype=np.float32, peak=3e4))
    restore("a.npy", "--damage", "lines", "-o", "out.npy", "--report", "page.html")
    page = visit()
    assert page.locator(".label").inner_text().startswith("False colour") and shown(page, ".right img").ndim == 3
    page.locator(".next").click()
    assert page.locator(".label").inner_text() == "Band 2."
    assert np.corrcoef(shown(page, ".right img").ravel(), np.load("out.npy")[..., 1].ravel())[0, 1] > 0.99
    assert "PSNR of each band" in captions(page) and sum("Spectrum" in text for text in captions(page)) == 3


def test_a_batch_sorts_and_keeps_file_names_as_text(restore, smooth, visit):
    names = ["<img src=x onerror=alert(1)>{{7}}.npy", "b9.npy", "b10.npy", "broken.npy"]
    for n, name in enumerate(names[:3]):
        np.save(name, smooth(24, 32) + np.random.default_rng(0).integers(0, [20, 2, 6][n], (24, 32), np.uint8))
    Path(names[3]).write_text("no array")
    restore(*names, "--damage", "entries", "-o", "out/", "--report", "page.html", status=1)
    page = visit()

    def sorted_by(title):
        page.get_by_role("button", name=title).click()
        return [names.index(text) for text in page.locator("#runs td:first-child").all_inner_texts()]

    assert sorted_by("PSNR (dB)") == [0, 2, 1, 3]
    assert sorted_by("PSNR (dB)") == [1, 2, 0, 3]
    assert sorted_by("input") == [0, 1, 2, 3]
    assert page.locator(".result:visible h1").inner_text() == names[0]
    page.get_by_role("cell", name="broken.npy").click()
    assert "broken.npy" in page.locator(".failure:visible").inner_text()
    page.get_by_role("cell", name="b10.npy").click()
    assert np.array_equal(shown(page, ".right img"), np.load("out/b10.trial/restored.npy"))


def test_a_comparison_keeps_its_zoom_from_method_to_method(cli, smooth, hole, visit):
    np.save("a.npy", smooth(24, 32, 3))
    cli("compare", "a.npy", "--mask", "mask.npy", "-m", "tnn", "-m", "biharmonic", "--report", "page.html")
    page = visit()
    assert page.locator("#ranking tbody tr").count() == 2 and "Quality against time" in captions(page)
    page.locator(".zoom-in:visible").click()
    zoom = page.locator(".zoom-fit:visible").inner_text()
    page.locator("#runs").get_by_role("cell", name="biharmonic").click()
    assert page.locator(".zoom-fit:visible").inner_text() == zoom


@pytest.mark.parametrize(
    ("shape", "axes"), [((2000, 3000, 3), "HWC"), ((400, 200, 300), "THW"), ((500, 600, 50), "HWB")]
)
def test_previews_stay_within_their_share(shape, axes):
    data, nothing = np.broadcast_to(np.uint8(7), shape), np.broadcast_to(False, shape)
    preview = Shown(axes, data, data, nothing, nothing).preview("restore", [Header.of_array(data, axes)], 1_500_000)
    assert 300_000 < sum(np.prod(view.layers["after"].shape[:2]) for view in preview.views) < 2_000_000


def test_a_large_photo_shows_a_thin_scratch_at_full_size():
    data, missing = np.zeros((1500, 2000), np.uint8), np.zeros((1500, 2000), bool)
    missing[901, 1200:1400] = True
    shown = Shown("HW", data, data, missing, np.zeros_like(missing))
    mask = shown.preview("restore", [Header.of_array(data)], 1_500_000).views[1].layers["mask"]
    assert np.count_nonzero(mask) == 200 and np.abs(np.argwhere(mask).mean(0) - (240, 360)).max() < 20


@pytest.mark.parametrize("axes", ["HW", "WH", "HWB", "BHW", "HWC", "ZHW", "THWB", "NTHWC", "HWBC"])
@pytest.mark.parametrize("side", [1, 12])
def test_any_array_gets_a_page_and_a_picture(cli, smooth, axes, side):
    data = smooth(*({"H": side, "W": 13, "C": 2}.get(letter, 5) for letter in axes), dtype=np.float32)
    data.flat[0] = np.nan
    np.save("a.npy", data)
    cli("restore", "a.npy", "--axes", axes, "--damage", "entries:0.2", "-m", "biharmonic", "--report", "page.html")
    assert "data:image/png" in Path("page.html").read_text(encoding="utf-8")
    assert tcomplete.read("a.trial/side_by_side.png").samples.std() > 0


def test_the_side_by_side_picture_holds_the_clean_damaged_and_restored_ones(restore, smooth):
    np.save("a.npy", smooth(20, 300, 3))
    restore("a.npy", "--damage", "pixels")
    sheet = np.asarray(Image.open("a.trial/side_by_side.png"))
    for n, name in enumerate(["a.npy", "a.trial/damaged.npy", "a.trial/restored.npy"]):
        assert np.array_equal(sheet[8:28, 8 + 308 * n : 308 * (n + 1)], np.load(name))
