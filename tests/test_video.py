"""Video: known samples, timing, audio and tags survive."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from tcomplete import io

TIMES = [0, 40, 80, 120, 160, 200]


def write_clip(name, frames, format="yuv420p", codec="libx264", times=TIMES, audio=False, rotation=0, **tags):
    with av.open(name, "w") as output:
        stream = output.add_stream(codec, rate=25)
        coder = stream.codec_context
        coder.height, coder.width, coder.pix_fmt = *frames.shape[1:3], format
        stream.time_base = stream.codec_context.time_base = Fraction(1, 25 if times is TIMES else 1000)
        for key, value in tags.items():
            setattr(stream.codec_context, key, value)
        if rotation:
            stream.set_display_rotation(rotation)
        sound = output.add_stream("aac", rate=8000, layout="mono") if audio else None
        for picture, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(np.sin(np.arange(2048, dtype=np.float32))[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            output.mux(sound.encode(frame) + sound.encode(None))


def decoded(name):
    with av.open(name) as source:
        return list(source.decode(video=0))


def rgb(name):
    return np.stack([frame.to_ndarray(format="rgb24") for frame in decoded(name)])


def luma(name):
    planes = [frame.planes[0] for frame in decoded(name)]
    dtype = np.uint16 if "10" in decoded(name)[0].format.name else np.uint8
    return np.stack([np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes])


def sound(name):
    with av.open(name) as source:
        return [(bytes(p), round(p.pts * p.time_base, 3)) for p in source.demux(audio=0) if p.size]


@pytest.fixture
def clip(smooth):
    return smooth(6, 24, 32, 3)


@pytest.mark.parametrize("format", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("target", ["mkv", "mov"])
def test_known_samples_timing_audio_and_tags_survive(restore, clip, hole, format, target):
    write_clip("a.mp4", clip, format, times=[0, 30, 100, 110, 300, 340], audio=True, colorspace=1, color_trc=1)
    restore("a.mp4", "--mask", "mask.npy", "-o", name := f"b.{target}")
    before, after = decoded("a.mp4"), decoded(name)
    assert [frame.time for frame in after] == pytest.approx([frame.time for frame in before], abs=1e-3)
    assert (after[0].colorspace, after[0].color_range, after[0].color_trc) == (1, before[0].color_range, 1)
    assert after[0].format.name.replace("j", "") == format.replace("j", "")
    assert np.array_equal(luma(name)[:, ~hole], luma("a.mp4")[:, ~hole])
    assert np.array_equal(io.read(name).samples[:, ~hole], io.read("a.mp4").samples[:, ~hole])
    assert np.abs(rgb(name).astype(int) - rgb("a.mp4")).max() < 12
    assert sound(name) == sound("a.mp4")


@pytest.mark.parametrize(
    ("name", "codec", "format", "output"),
    [
        ("a.y4m", "rawvideo", "yuv420p", "y4m"),
        ("a.avi", "mpeg4", "yuv420p", "mkv"),
        ("a.avi", "libx264", "yuv420p", "mkv"),
        ("a.webm", "libvpx-vp9", "yuv420p", "mkv"),
        ("a.avi", "mjpeg", "yuvj422p", "mkv"),
        ("a.mkv", "ffv1", "bgr0", "mkv"),
        ("a.mkv", "ffv1", "gray", "mkv"),
        ("a.mov", "png", "rgba", "mkv"),
    ],
)
def test_the_default_output_is_lossless(restore, clip, hole, name, codec, format, output):
    write_clip(name, clip, format, codec)
    restore(name, "--mask", "mask.npy")
    assert np.array_equal(rgb(f"a.restored.{output}")[:, ~hole], rgb(name)[:, ~hole])
    assert [frame.time * 1000 for frame in decoded(f"a.restored.{output}")] == pytest.approx(TIMES)


def test_a_mask_of_single_colours_keeps_the_other_colours(restore, clip):
    write_clip("a.y4m", clip, codec="rawvideo")
    np.save("m.npy", mask := np.random.default_rng(0).random(clip.shape) < 0.2)
    restore("a.y4m", "--mask", "m.npy")
    assert np.array_equal(rgb("a.restored.mkv")[~mask], rgb("a.y4m")[~mask])


def test_what_lies_under_the_mask_has_no_influence(restore, clip, hole):
    write_clip("a.y4m", clip, codec="rawvideo")
    dataset, changed = io.read("a.y4m"), np.broadcast_to(hole[..., None], clip.shape)
    io.write("b.y4m", dataset.holding(np.where(changed, np.uint8([255, 0, 0]), dataset.samples), changed))
    assert rgb("b.y4m")[:, hole, 0].min() > 240
    restore("a.y4m", "b.y4m", "--mask", "mask.npy")
    assert Path("a.restored.y4m").read_bytes() == Path("b.restored.y4m").read_bytes()


@pytest.mark.parametrize("target", ["mkv", "mov", "mp4"])
def test_rotation_and_aspect_ratio_carry_over(restore, smooth, hole, target):
    write_clip("a.mp4", smooth(6, 32, 24, 3), rotation=-90, sample_aspect_ratio=Fraction(4, 3))
    assert np.array_equal(io.read("a.mp4").samples, np.rot90(rgb("a.mp4"), -1, (1, 2)))
    restore("a.mp4", "--mask", "mask.npy", "-o", name := f"b.{target}")
    with av.open(name) as result:
        assert result.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
    assert decoded(name)[0].rotation == -90
    assert np.abs(rgb(name).astype(int) - rgb("a.mp4")).mean() < 3


@pytest.mark.parametrize(("size", "format"), [((24, 32), "yuv420p"), ((23, 31), "yuv444p")])
def test_mp4_has_true_colours_at_any_size(cli, size, format):
    io.write("a.mp4", np.broadcast_to(np.uint8([20, 200, 40]), (3, *size, 3)))
    assert (decoded("a.mp4")[0].format.name, rgb("a.mp4").shape[1:3]) == (format, size)
    assert np.abs(rgb("a.mp4").astype(int) - [20, 200, 40]).max() <= 3


@pytest.mark.parametrize("suffix", ["mkv", "avi", "mov"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 9, 11, 3), np.uint8), ((3, 9, 11, 3), np.uint16), ((3, 9, 11), "u2")]
)
def test_arrays_round_trip_exactly(cli, suffix, shape, dtype):
    frames = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    io.write(f"a.{suffix}", frames, axes="THWC"[: len(shape)])
    assert np.array_equal(io.read(f"a.{suffix}").samples, frames)


def test_a_compressed_mask_video_marks_each_frame(restore, clip, hole):
    masks = np.stack([np.roll(hole, 2 * n, 1) for n in range(6)])
    write_clip("m.mp4", np.stack([masks * np.uint8(255)] * 3, -1))
    np.save("a.npy", np.where(masks[..., None], 0, clip))
    assert restore("a.npy", "--mask", "m.mp4", "--json").rows[0]["missing_share"] == masks.mean()
    assert np.load("a.restored.npy").all()


def test_gif_keeps_its_frames_and_delays(restore, clip, hole):
    first, *rest = (Image.fromarray(frame).quantize(40) for frame in clip)
    first.save("a.gif", save_all=True, append_images=rest, duration=[50, 100, 50, 200, 50, 70], loop=0)

    def shown(name):
        frames = [(np.asarray(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(Image.open(name))]
        return np.stack([pixels for pixels, _ in frames])[:, ~hole].tolist(), [delay for _, delay in frames]

    restore("a.gif", "--mask", "mask.npy", "-o", "b.gif")
    assert shown("b.gif") == shown("a.gif")
    restore("a.gif", "--mask", "mask.npy")
    assert rgb("a.restored.mkv")[:, ~hole].tolist() == shown("a.gif")[0]
    assert [frame.time for frame in decoded("a.restored.mkv")] == pytest.approx([0, 0.05, 0.15, 0.2, 0.4, 0.45])


def test_a_trial_stores_what_it_scored(cli, restore, clip):
    write_clip("a.mp4", clip)
    (row,) = restore("a.mp4", "--damage", "blocks:0.1", "--json").rows
    assert (row["after"]["per"], len(row["after"]["psnr_each"])) == ("frame", 6)
    assert cli("score", "a.trial/restored.mkv", "a.mp4", "--json").rows[0]["after"]["psnr"] == row["after"]["psnr"]


def test_a_title_that_is_not_utf8_carries_over(restore, hole, smooth):
    with av.open("a.mkv", "w") as output:
        output.metadata["title"] = "cafX"
        stream = output.add_stream("ffv1", rate=25, width=32, height=24)
        output.mux(stream.encode(av.VideoFrame.from_ndarray(smooth(24, 32, 3))) + stream.encode(None))
    Path("a.mkv").write_bytes(Path("a.mkv").read_bytes().replace(b"cafX", b"caf\xe9"))
    restore("a.mkv", "--mask", "mask.npy", "-o", "b.mkv")
    assert b"caf\xe9" in Path("b.mkv").read_bytes()
