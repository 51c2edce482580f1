"""Foreground separation, on planted clips whose background and masks are known."""

from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import tcomplete
from tcomplete import separation

HEIGHT, WIDTH = 61, 83


def texture(rng, *shape):
    field = ndimage.gaussian_filter(rng.normal(size=shape), (2, 2, 0))
    return field / field.std()


def planted(frames=48, light=lambda t: 1.0, noise=2.0, pause=0, seed=0):
    """Two textured discs that cross a textured scene: the clip, its background and its masks."""
    rng = np.random.default_rng(seed)
    scene = 110 + 18 * texture(rng, HEIGHT, WIDTH, 1) + 6 * texture(rng, HEIGHT, WIDTH, 3)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    lighting = np.array([np.broadcast_to(light(t / frames), scene.shape) for t in range(frames)])
    clip, masks = np.stack([scene] * frames), np.zeros((frames, HEIGHT, WIDTH), bool)
    for row, speed, colour in ((17, 2.3, (190, 170, 60)), (43, -3.1, (50, 50, 55))):
        skin = colour + 10 * texture(rng, HEIGHT, WIDTH, 3)
        for t in range(frames):
            column = (30 + speed * min(t, frames - pause)) % (WIDTH + 30) - 15
            disc = (rows - row) ** 2 + (columns - column) ** 2 < 100
            clip[t][disc], masks[t] = np.roll(skin, int(column), 1)[disc], masks[t] | disc
    clip = np.rint(clip * lighting + rng.normal(0, noise, clip.shape)).clip(0, 255).astype(np.uint8)
    return clip, scene * lighting, masks


def f_measure(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


ACROSS = np.linspace(0, 1, WIDTH)[:, None]
LIGHTS = {
    "steady": lambda t: 1.0,
    "drifting exposure": lambda t: 1 - 0.5 * np.sin(3 * t) ** 2,
    "white balance": lambda t: np.array([1 + 0.2 * t, 1, 1 - 0.2 * t]),
    "flicker": lambda t: 1 + 0.2 * np.sin(300 * t),
    "a lamp on one side": lambda t: 1 + 0.4 * ACROSS * (t > 0.55),
    "a passing cloud": lambda t: 1 - 0.3 * np.exp(-((ACROSS - 2 * t + 0.5) ** 2) / 0.2),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_finds_the_objects_and_the_scene_behind_them_in_changing_light(light):
    clip, background, masks = planted(light=LIGHTS[light])
    parts = tcomplete.separate(clip)
    assert f_measure(parts.mask, masks) > 0.95
    assert np.abs(parts.background - background)[masks].mean() < 4  # the objects differ by 60
    assert np.array_equal(parts.foreground, clip * parts.mask[..., None])


@pytest.mark.parametrize("noise", [0, 5, 15])
def test_the_threshold_follows_the_noise(noise):
    clip, _, masks = planted(noise=noise, seed=1)
    assert f_measure(tcomplete.separate(clip).mask, masks) > 0.92


@pytest.mark.parametrize("noise", [0, 1, 10])
def test_an_empty_scene_has_no_foreground(noise):
    rng = np.random.default_rng(0)
    clip = 0.5 + 0.1 * texture(rng, HEIGHT, WIDTH, 3) + rng.normal(0, noise / 255, (20, HEIGHT, WIDTH, 3))
    assert not tcomplete.separate(clip).mask.any()


@pytest.mark.parametrize(
    ("dtype", "span", "offset"), [("u2", 4, 30000), ("f4", 1e-12, 0), ("f8", 1e6, -1e8), ("i2", 9, -999)]
)
def test_takes_grey_clips_of_any_scale_and_axis_order(dtype, span, offset):
    clip, _, masks = planted(frames=30)
    grey = (clip[..., 0].astype(float) * span + offset).astype(dtype).transpose(1, 2, 0)
    parts = tcomplete.separate(grey, axes="HWT")
    assert (parts.background.shape, parts.background.dtype) == (grey.shape, grey.dtype)
    assert f_measure(parts.mask.transpose(2, 0, 1), masks) > 0.93


def test_a_large_clip_is_judged_at_a_working_size_and_rebuilt_in_full(monkeypatch):
    monkeypatch.setattr(separation.window, "WORKING_PIXELS", HEIGHT * WIDTH)
    clip, background, masks = (x.repeat(3, 1).repeat(3, 2)[:, 1:, 2:] for x in planted(30, LIGHTS["flicker"]))
    parts = tcomplete.separate(clip)
    assert f_measure(parts.mask, masks) > 0.93
    assert np.abs(parts.background - background).mean() < 1


def test_an_object_that_stops_in_the_last_window_stays_an_object():
    clip, _, masks = planted(frames=52, pause=4)
    assert f_measure(tcomplete.separate(clip, window=48).mask[-4:], masks[-4:]) > 0.95


def test_streams_an_endless_clip():
    clip, read = planted()[0], count()
    endless = (clip[next(read) % len(clip)] for _ in count())
    assert len(list(islice(tcomplete.separate_frames(endless, window=24), 30))) == 30
    assert next(read) == 48


@pytest.mark.parametrize("shape", [(3, 1, 1), (3, 2, 5, 3), (9, 4, 4, 7)])
@pytest.mark.parametrize("value", [0, 9])
def test_tiny_and_constant_clips_are_all_background(shape, value):
    parts = tcomplete.separate(np.full(shape, value, np.uint8))
    assert (parts.background == value).all() and not parts.mask.any()


def saved_masks(folder):
    return np.array([np.asarray(Image.open(path)) == 255 for path in sorted(Path(folder, "masks").iterdir())])


@pytest.mark.parametrize("source", ["clip.mkv", "clip.npy", "frames"])
def test_the_command_writes_what_the_function_returns(cli, source):
    clip = planted(frames=12)[0]
    if source == "frames":
        for n, frame in enumerate(clip):
            tcomplete.write(f"frames/{n}.png", frame)
    else:
        tcomplete.write(source, clip)
    (row,) = cli("separate", source, "-o", "out", "--json").rows
    parts = tcomplete.separate(clip)
    assert np.array_equal(saved_masks("out"), parts.mask)
    assert np.array_equal(tcomplete.read("out/background.mkv").samples, parts.background)
    assert np.array_equal(tcomplete.read("out/foreground.mkv").samples, parts.foreground)
    assert row["foreground_share"] == pytest.approx(parts.mask.mean())


def test_overwriting_is_asked_for_and_leaves_no_masks_of_the_earlier_clip(cli):
    clip = planted(frames=12)[0] / 255
    np.save("long.npy", clip)
    np.save("short.npy", clip[:8])
    cli("separate", "long.npy", "-o", "out")
    assert "--overwrite" in cli("separate", "short.npy", "-o", "out", status=1).error
    cli("separate", "short.npy", "-o", "out", "--overwrite")
    assert len(saved_masks("out")) == 8
    assert np.array_equal(np.load("out/background.npy"), tcomplete.separate(clip[:8]).background)
    assert "is an input" in cli("separate", "out/masks", "-o", "out", "--overwrite", status=2).error


def test_what_is_no_clip_is_refused_and_nothing_is_left(cli, sample_data):
    assert "no clip" in cli("separate", sample_data / "photo.png", "-o", "out", status=1).error
    for n, frame in enumerate(planted(frames=28)[0]):
        tcomplete.write(f"frames/{n}.png", frame)
    Path("frames/26.png").write_bytes(Path("frames/26.png").read_bytes()[:-4000])
    assert "26.png" in cli("separate", "frames", "--stack", "--window", 8, "-o", "out", status=1).error
    assert not Path("out").exists()
