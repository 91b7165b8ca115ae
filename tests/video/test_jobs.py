"""Progress, threads, memory, and that nothing is lost."""

import subprocess
import sys
import threading
import tracemalloc

import pytest
from PIL import ImageOps

from lib_nc.video import UnfinishedError, enhance_video, enhance_windows

from .clips import distance, heard, never, pan, read, unchanged, write


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "source.mp4", pan(41), sound=("aac", 48_000, 0, 0.2))


@pytest.fixture
def target(tmp_path):
    return tmp_path / "results/out.mp4"


def assert_same(a, b):
    """But for the encoder, whose bytes can differ between two runs."""
    assert max(map(distance, read(a.path)[0], read(b.path)[0])) < 2 and a.frames == b.frames


def failing(after, error):
    calls = iter(range(after))

    def enhance(given):
        if next(calls, None) is None:
            raise error
        return given

    return enhance


def test_progress_counts_the_whole_clip_on_the_calling_thread(source, target):
    reports, threads = [], set()
    enhance_video(source, target, lambda p: threads.add(threading.current_thread()) or p, progress=reports.append)
    assert [(report.frames, report.total) for report in reports] == [(n, 41) for n in (0, 1, 9, 17, 25, 33, 41)]
    assert reports[1].seconds_left is None and reports[2].seconds_left > 0 == reports[-1].seconds_left
    assert threads == {threading.current_thread()}


def test_a_stopped_job_is_playable_and_resumes_to_the_same_result(source, target, tmp_path):
    calls = []

    def enhance(picture):
        calls.append(picture)
        return ImageOps.posterize(picture, 4)

    part = enhance_video(source, target, enhance, resume="job", stop=lambda: len(calls) == 4)
    assert (part.frames, part.total, part.sampled, part.complete) == (17, 41, 3, False)  # the fourth was half-made
    assert len(read(part.path)[0]) == 17 and heard(part.path) == pytest.approx((0.2, 17 / 25), abs=0.05)

    rest = enhance_video(source.rename(tmp_path / "uploaded again.mp4"), target, enhance, resume="job")
    assert (rest.reused, rest.sampled, rest.complete) == (3, 3, True)
    assert set(target.parent.iterdir()) == {part.path, rest.path}
    assert_same(rest, enhance_video(tmp_path / "uploaded again.mp4", target, enhance))


@pytest.mark.parametrize("change", [{"resume": "other"}, {"resume": None}, {"spacing": 4}, {"start": 0.2}, {}])
def test_another_job_reuses_nothing(source, target, change):
    with pytest.raises(UnfinishedError):
        enhance_video(source, target, failing(2, OSError()), resume="job")
    if not change:
        write(source, pan(41, seed=1))
    assert enhance_video(source, target, unchanged, **{"resume": "job", **change}).reused == 0


def test_an_error_says_how_far_the_job_got(source, target):
    with pytest.raises(UnfinishedError, match=r"MemoryError: no room; 9 of 41 frames are in .*out.mp4") as caught:
        enhance_video(source, target, failing(2, MemoryError("no room")))
    assert len(read(caught.value.result.path)[0]) == 9 and isinstance(caught.value.__cause__, MemoryError)


def test_ctrl_c_does_too(source, target):
    with pytest.raises(KeyboardInterrupt, match="9 of 41 frames"):
        enhance_video(source, target, failing(2, KeyboardInterrupt()))
    assert len(read(target)[0]) == 9


def test_no_frames_leave_no_file(source, target):
    reports = []
    for stop in (lambda: True, lambda: bool(reports)):  # while the clip is checked, and just after
        result = enhance_video(source, target, never, stop=stop, progress=reports.append)
        assert (result.path, result.frames, result.total) == (None, 0, 41) and not any(target.parent.glob("*"))


def test_enhance_must_keep_to_one_size_and_count(source, target):
    widths = iter((96, 100))
    with pytest.raises(UnfinishedError, match="one size"):
        enhance_video(source, target, lambda picture: picture.resize((next(widths), 64)))
    with pytest.raises(UnfinishedError, match="given 16 frames and returned 15"):
        enhance_windows(source, target, lambda pictures: pictures[1:])


def test_windows_resume(source, target):
    with pytest.raises(UnfinishedError, match="24 of 41"):
        enhance_windows(source, target, failing(2, OSError()), resume="job")
    rest = enhance_windows(source, target, unchanged, resume="job")
    assert (rest.reused, rest.sampled) == (2, 2)
    assert_same(rest, enhance_windows(source, target, unchanged))


def test_a_killed_process_resumes_even_with_a_half_written_keyframe(source, target):
    job = f"""
import os
from lib_nc.video import enhance_video
die = lambda progress: progress.frames > 20 and os._exit(9)
enhance_video({str(source)!r}, {str(target)!r}, lambda picture: picture, resume="job", progress=die)
"""
    assert subprocess.run([sys.executable, "-c", job]).returncode == 9
    [last] = target.parent.glob(".*/3.png")
    last.write_bytes(last.read_bytes()[:-100])
    result = enhance_video(source, target, unchanged, resume="job")
    assert (result.reused, result.sampled, result.complete) == (3, 3, True)


@pytest.mark.parametrize("share", [0.3, 0.7, 0.995])
def test_a_full_disk_leaves_a_playable_clip(tmp_path, target, share):
    resource = pytest.importorskip("resource")
    source = write(tmp_path / "a.mp4", pan(100, step=8), sound=("aac", 48_000, 0, 0.2))
    room = round(share * enhance_windows(source, target, unchanged).path.stat().st_size)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(UnfinishedError, match="too large") as caught:
            enhance_windows(source, target, unchanged)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    result = caught.value.result
    assert len(read(result.path)[0]) == result.frames > 100 * share - 25
    assert heard(result.path)[0] == pytest.approx(0.2, abs=0.005)


def test_memory_is_flat(tmp_path, target):
    peaks = []
    for count in (20, 200):
        source = write(tmp_path / f"{count}.mp4", pan(count, (128, 128)))
        tracemalloc.start()
        enhance_video(source, target, unchanged, spacing=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 180 * 128 * 128 * 3 / 4


def test_an_old_av_is_named():
    code = "import av; av.__version__ = '17.0.1'; import lib_nc.video"
    assert (
        "needs av 17.1 or later" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_the_library_and_the_settings_need_neither_av_nor_cv2():
    code = "import sys; sys.modules.update(av=None, cv2=None); import lib_nc, lib_nc.settings"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
