"""Files as people have them."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from lib_nc.video import enhance_video, open_clip

from .clips import distance, heard, pan, read, unchanged, write

FRAMES = pan(12)
CLOSE = 4  # what two lossy encodings change; a neighbouring frame is further off than this


@pytest.fixture
def through(tmp_path):
    return lambda source, enhance=unchanged, **options: enhance_video(source, tmp_path / "out.mp4", enhance, **options)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx265", "yuv420p10le"),
        ("a.mkv", "libx264", "yuv444p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.mov", "png", "rgb24"),
    ],
)
def test_every_frame_comes_back_as_h264_for_browsers(tmp_path, through, name, codec, pix_fmt):
    source = write(tmp_path / name, FRAMES, codec, pix_fmt)
    clip, result = open_clip(source), through(source)
    frames, times = read(result.path)
    assert (clip.width, clip.height, clip.frames, clip.duration) == (96, 64, 12, pytest.approx(0.48))
    assert result.complete and distance(frames, FRAMES) < CLOSE < distance(frames[1:], FRAMES[:-1])
    assert times == pytest.approx(np.arange(12) / 25)
    with av.open(str(result.path)) as file:
        assert [(s.codec_context.name, s.codec_context.pix_fmt) for s in file.streams] == [("h264", "yuv420p")]
        assert file.streams.video[0].frames == 12  # a fragmented MP4 would not know


@pytest.mark.parametrize(("tick", "gaps"), [(30_000, [1001] * 12), (600, [20, 20, 7, 90, 20, 33] * 2)])
def test_timing_is_kept(tmp_path, through, tick, gaps):
    source = write(tmp_path / "a.mp4", FRAMES, gaps=gaps, tick=Fraction(1, tick))
    result = through(source)
    assert read(result.path)[1] == read(source)[1]
    assert open_clip(result.path).duration == open_clip(source).duration


def test_a_gif_keeps_its_delays(tmp_path, through):
    first, *rest = map(Image.fromarray, FRAMES[:4])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 50, 300, 200])
    result = through(tmp_path / "a.gif")
    frames, times = read(result.path)
    assert times == pytest.approx([0, 0.1, 0.15, 0.45]) and open_clip(result.path).duration == pytest.approx(0.65)
    assert distance(frames, FRAMES[:4]) < 2 * CLOSE


@pytest.mark.parametrize(
    ("name", "codec", "rate", "video_delay", "sound_delay", "start"),
    [
        ("a.mp4", "aac", 44_100, 0, 0, 0),
        ("a.mp4", "aac", 44_100, 0, 0, 0.6),
        ("a.mkv", "libopus", 48_000, 0, 0.3, 0),
        ("a.mkv", "pcm_s16le", 8_000, 10, 0, 0),
        ("a.ts", "mp2", 32_000, 0, 0, 0.4),
    ],
)
def test_sound_stays_in_step(tmp_path, through, name, codec, rate, video_delay, sound_delay, start):
    source = write(tmp_path / name, pan(40, (32, 32)), delay=video_delay, sound=(codec, rate, sound_delay, 1.0))
    beep, end = heard(through(source, start=start).path)
    assert beep == pytest.approx(1.0 - video_delay / 25 - start, abs=0.005)
    assert end == pytest.approx(1.6 - start, abs=0.05)


def test_a_broadcast_whose_sound_changes_its_format(tmp_path, through):
    frames = pan(25, (32, 32))
    parts = [
        write(tmp_path / "a.ts", frames, delay=25, sound=("mp2", 32_000, 1, 9)),
        write(
            tmp_path / "b.ts",
            frames,
            delay=50,
            sound=("mp2", 48_000, 2.1, 2.5),
            muxing={"mpegts_flags": "initial_discontinuity"},
        ),
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert heard(through(tmp_path / "both.ts").path) == pytest.approx((1.5, 2), abs=0.03)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_start_and_end_choose_the_frames(tmp_path, through, name):
    frames = pan(40)
    result = through(write(tmp_path / name, frames, tags={"gop_size": 10}), start=1, end=1.2)
    assert (result.frames, result.total) == (5, 5)
    assert distance(read(result.path)[0], frames[25:30]) < CLOSE and read(result.path)[1][0] == 0


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (-90, False), (180, False), (0, True), (90, True)])
def test_a_phone_clip_comes_back_upright(tmp_path, through, degrees, mirror):
    source = write(tmp_path / "a.mp4", FRAMES[:2], turn=(degrees, mirror))
    expected = np.rot90(FRAMES[0], degrees // 90)[:, :: -1 if mirror else 1]
    assert (open_clip(source).height, open_clip(source).width) == expected.shape[:2]
    assert distance(read(through(source).path)[0][0], expected) < CLOSE


def test_wide_pixels_become_square(tmp_path, through):
    source = write(tmp_path / "a.mp4", FRAMES, tags={"sample_aspect_ratio": Fraction(4, 3)})
    assert open_clip(source).width == 128 and read(through(source).path)[0][0].shape == (64, 128, 3)


@pytest.mark.parametrize("size", [(51, 33), (17, 12)])
def test_an_odd_side_gains_a_line(tmp_path, through, size):
    frames = pan(3, size)
    result = np.array(read(through(write(tmp_path / "a.mkv", frames, "ffv1", "bgr0")).path)[0])
    assert result.shape[1:3] == (size[1] + size[1] % 2, size[0] + 1)
    assert distance(result[:, : size[1], : size[0]], frames) < 2 * CLOSE


@pytest.mark.parametrize(("matrix", "name"), [(1, "ITU709"), (6, "ITU601")])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
def test_colours_are_kept(tmp_path, through, matrix, name, levels):
    flat, seen = np.full((32, 32, 3), (30, 200, 90), np.uint8), []
    tags = {"colorspace": matrix, "color_range": levels, "color_primaries": 12, "color_trc": 13}
    source = write(tmp_path / "a.mp4", [flat], tags=tags, convert={"dst_colorspace": name, "dst_color_range": levels})
    result = through(source, lambda picture: seen.append(picture) or picture)
    assert distance(seen[0], flat) < 2 and distance(read(result.path)[0], flat) < 2
    first = open_clip(result.path).first
    assert (first.colorspace, first.color_range, first.color_primaries, first.color_trc) == (matrix, 1, 12, 13)


def test_an_untagged_clip_keeps_its_colours_when_it_becomes_hd(tmp_path, through):
    flat = np.full((32, 32, 3), (30, 200, 90), np.uint8)
    result = through(write(tmp_path / "a.mp4", [flat]), lambda picture: picture.resize((720, 720)))
    assert open_clip(result.path).first.colorspace == 6 and distance(read(result.path)[0], flat[0, 0]) < 2


@pytest.mark.parametrize("suffix", ["png", "JPG", "webp", "tif"])
def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path, through, suffix):
    (folder := tmp_path / "100%d").mkdir()
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(folder / f"shot {number}.{suffix}", **{} if suffix == "tif" else {"quality": 98})
    (folder / "._shot 1.png").touch()
    frames, times = read(through(open_clip(folder, folder_rate=10)).path)
    assert distance(frames, FRAMES) < CLOSE and times == pytest.approx(np.arange(12) / 10)


def test_photos_in_a_folder_are_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(FRAMES[0]).save(tmp_path / "1.jpg", exif=exif)
    assert (open_clip(tmp_path).width, open_clip(tmp_path).height) == (64, 96)


def test_a_pasted_path_and_the_text(tmp_path, through):
    source, text = write(tmp_path / "my clip: é.mp4", FRAMES), "a cat, 猫\nSteps: 20"
    with av.open(str(through(f' "{source}"\n', text=text).path)) as file:
        assert file.metadata["comment"] == text


def test_a_title_that_is_not_utf8(tmp_path):
    source = write(tmp_path / "a.avi", FRAMES, "mpeg4")
    source.write_bytes(source.read_bytes().replace(b"Lavf", b"L\xe4vf", 1))
    assert open_clip(source).frames == 12


def test_nothing_is_overwritten(tmp_path):
    source = write(tmp_path / "a.mp4", FRAMES)
    before = source.read_bytes()
    assert [enhance_video(source, source, unchanged).path.name for _ in range(2)] == ["a-2.mp4", "a-3.mp4"]
    assert source.read_bytes() == before
