"""What is refused gets one clear line, before any sampling, and leaves no file."""

import av
import numpy as np
import pytest
from PIL import Image

from lib_nc.video import VideoError, enhance_video, enhance_windows

from .clips import never, pan, write


@pytest.fixture
def refused(tmp_path):
    def check(source, cause, target="out.mp4", call=enhance_video, **options):
        before = set(tmp_path.iterdir())
        with pytest.raises(VideoError, match=cause) as caught:
            call(source, tmp_path / target, never, **options)
        assert "\n" not in str(caught.value) and set(tmp_path.iterdir()) == before

    return check


def test_sources_that_are_not_clips(tmp_path, refused):
    refused(' "" ', "no clip")
    refused(tmp_path / "missing.mp4", "no file or folder")
    refused(tmp_path, "no numbered pictures")
    refused(write(tmp_path / "a.mp4", pan(2)).as_uri(), "not a URL")
    for content in (b"", b"some words"):
        (tmp_path / "b.mp4").write_bytes(content)
        refused(tmp_path / "b.mp4", "damaged")


def test_sound_alone(tmp_path, refused):
    with av.open(str(tmp_path / "a.m4a"), "w") as file:
        track, frame = file.add_stream("aac", 8000), av.AudioFrame.from_ndarray(np.zeros((2, 800), "f4"), "fltp")
        frame.sample_rate = 8000
        file.mux([*track.encode(frame), *track.encode(None)])
    refused(tmp_path / "a.m4a", "no video")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, refused, name, text):
    write(tmp_path / "a.ts", pan(5))
    (playlist := tmp_path / name).write_text(text)
    with av.open(str(playlist)) as file:
        assert next(file.decode(video=0)).width == 96
    refused(playlist, "not a kind of file that is read")


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_named(tmp_path, refused, transfer, name):
    refused(write(tmp_path / "a.mp4", pan(2), "libx265", "yuv420p10le", tags={"color_trc": transfer}), f"HDR .{name}")


def test_the_size_limit(tmp_path, refused):
    refused(write(tmp_path / "a.mp4", pan(1, (4100, 16))), "limit of 4096")


@pytest.mark.parametrize(("name", "muxing"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_half_a_download(tmp_path, refused, name, muxing):
    source = write(tmp_path / name, pan(100, (32, 32)), muxing=muxing, tags={"gop_size": 5})
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    refused(source, "damaged|cut short")


def test_damage_in_the_middle(tmp_path, refused):
    source = write(tmp_path / "a.mp4", pan(40), tags={"gop_size": 5})
    data = source.read_bytes()
    source.write_bytes(data[: len(data) // 2] + bytes(2000) + data[len(data) // 2 + 2000 :])
    refused(source, "damaged")


def test_a_bad_picture_in_a_folder(tmp_path, refused):
    Image.new("RGB", (32, 32)).save(tmp_path / "1.png")
    Image.new("RGB", (32, 48)).save(tmp_path / "2.png")
    refused(tmp_path, "changes its size to 32×48")
    (tmp_path / "2.png").write_text("no picture")
    refused(tmp_path, "2.png is damaged")


def test_settings_and_targets(tmp_path, refused):
    source = write(tmp_path / "a.mp4", pan(5))
    refused(source, "spacing must be a whole number from 1 to 24", spacing=0)
    refused(source, "start must be", start=-1)
    refused(source, "no frames from 3 s", start=3)
    refused(source, "no frames from 0.1 s to 0.05 s", start=0.1, end=0.05)
    refused(source, "at most half", call=enhance_windows, window=4, overlap=3)
    refused(source, "must end in .mp4", target="out.gif")
    refused(source, "cannot write", target="a.mp4/out.mp4")
