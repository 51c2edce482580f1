"""YUV video is denoised on its stored planes, scene by scene."""

import av
import numpy as np
import pytest
from skimage.data import astronaut, coffee

import tcomplete

FRAMES = 8


def pan(photo):
    return np.stack([photo[100 + t : 164 + t, 170 + 2 * t : 266 + 2 * t] for t in range(FRAMES)])


def planes_of(frame):
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


def samples(name):
    """All stored samples of each frame, as another reader sees them."""
    with av.open(name) as source:
        frames = list(source.decode(video=0))
    return np.array([np.concatenate(planes_of(frame), None) for frame in frames], float), frames[0].format.name


def write(name, pictures, format, sigma, rotation=0):
    rng = np.random.default_rng(0)
    with av.open(name, "w") as output:
        stream = output.add_stream("ffv1", rate=25)
        coder = stream.codec_context
        coder.height, coder.width, coder.pix_fmt = *pictures.shape[1:3], format
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24").reformat(format=format)
            top = 2 ** frame.format.components[0].bits - 1
            for plane in planes_of(frame):
                plane[...] = np.rint(plane + rng.normal(0, sigma * top, plane.shape)).clip(0, top)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))


def error(name, clean):
    return np.sqrt(np.mean((samples(name)[0] - samples(clean)[0]) ** 2))


@pytest.mark.parametrize(
    ("format", "size", "rotation"),
    [("yuv420p", (64, 96), 0), ("yuv420p", (63, 95), 90), ("yuv422p10le", (64, 96), 0), ("yuv444p", (64, 96), 0)],
)
def test_the_planes_are_cleaned_and_keep_their_format(cli, format, size, rotation):
    clip = pan(astronaut())[:, : size[0], : size[1]]
    write("clean.mkv", clip, format, 0, rotation)
    write("noisy.mkv", clip, format, 0.04, rotation)
    (row,) = cli("denoise", "noisy.mkv", "-o", "out.mkv", "--reference", "clean.mkv", "--json").rows
    assert samples("out.mkv")[1] == format
    assert error("out.mkv", "clean.mkv") < 0.33 * error("noisy.mkv", "clean.mkv")
    shown, clean = (tcomplete.read(name).samples for name in ("out.mkv", "clean.mkv"))
    assert row["after"]["psnr"] == pytest.approx(tcomplete.score(shown, clean, axes="THWC").psnr, abs=0.01)


def test_a_clip_without_noise_keeps_every_sample(cli):
    write("a.mkv", np.repeat(np.kron(astronaut()[:8, :12], np.ones((8, 8, 1), np.uint8))[None], 4, 0), "yuv420p", 0)
    cli("denoise", "a.mkv", "-o", "b.mkv")
    assert error("b.mkv", "a.mkv") == 0


@pytest.mark.parametrize("more", [[], ["--save-sparse", "removed.npy"]], ids=["streamed", "spooled"])
def test_a_clip_too_large_to_load_gives_the_same_planes(cli, monkeypatch, more):
    write("a.mkv", np.concatenate([pan(astronaut()), pan(astronaut())[::-1]]), "yuv420p", 0.04)
    cli("denoise", "a.mkv", "-o", "loaded.mkv", "--tile", "64,9")
    monkeypatch.setattr("tcomplete.jobs.footprint.WHOLE_SAMPLES", 0)
    (row,) = cli("denoise", "a.mkv", "-o", "windowed.mkv", "--tile", "64,9", "--json", *more).rows
    assert error("windowed.mkv", "loaded.mkv") == 0 and "dense noise" in row["reason"]


def test_each_scene_gets_its_own_level():
    rng, scenes = np.random.default_rng(0), [pan(coffee()), pan(astronaut())]
    noisy = [
        np.rint(x + rng.normal(0, s, x.shape)).clip(0, 255).astype(np.uint8)
        for x, s in zip(scenes, (6, 24), strict=True)
    ]
    result = tcomplete.denoise(np.concatenate(noisy))
    assert "from frame 9" in result.reason
    for clean, given, together in zip(scenes, noisy, np.split(result.restored, 2), strict=True):
        alone = tcomplete.denoise(given).restored
        assert np.std(together - clean.astype(float)) < 1.06 * np.std(alone - clean.astype(float))
