"""Keyframes and windows, on frames whose motion is known."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageFilter

from lib_nc.video import enhance_video, enhance_windows
from lib_nc.video.keyframes import Keyframes

from .clips import Grain, distance, pan, read, scenery, write


def paint(frames, enhance, spacing=8):
    """What is added to each frame, before any encoding, and the keyframes."""
    method, results, keys = Keyframes(spacing), [], []
    for run in method.plan(frames):
        results += method.paint(run, lambda given: [np.asarray(enhance(Image.fromarray(given[0])))])[1]
        keys.append(len(results) - 1)
    return np.array(results, np.float32) - frames, keys


def test_texture_moves_with_the_scene_and_does_not_pulse():
    frames = pan(25, step=2)
    (steady, keys), (each, _) = paint(frames, Grain()), paint(frames, Grain(), spacing=1)
    assert keys == [0, 8, 16, 24]
    flicker = [distance(added[1:, :, :-2], added[:-1, :, 2:]) for added in (steady, each)]
    assert flicker[0] < flicker[1] / 4
    assert steady.std((1, 2, 3)) == pytest.approx(10, rel=0.15)


def test_a_spacing_of_one_samples_every_frame():
    assert paint(pan(5), Grain(), spacing=1)[1] == [0, 1, 2, 3, 4]


def test_a_cut_has_a_keyframe_on_both_sides_and_nothing_crosses_it():
    frames, model = pan(5) + pan(6, seed=1), Grain()
    assert paint(frames, model)[1] == [0, 4, 5, 10]
    assert np.array_equal(model.given[2], frames[5])


def test_fast_motion_gets_more_keyframes():
    assert len(paint(pan(17, step=1), Grain())[1]) == 3 < len(paint(pan(17, step=10), Grain())[1])


def test_what_cannot_be_followed_leaves_no_ghost():
    frames = [scenery(128, 128) for _ in range(3)]
    frames[0][20:40, 20:40] = frames[2][20:40, 20:40] = frames[1][90:110, 90:110] = 255

    def darken_the_square(picture):
        pixels = np.asarray(picture)
        return Image.fromarray(np.where(pixels.min(2, keepdims=True) > 250, 0, pixels).astype(np.uint8))

    added, keys = paint(frames, darken_the_square)
    assert keys == [0, 2] and added[0, 20:40, 20:40].mean() == -255
    assert np.abs(added[1, :64, :64]).max() < 8


def test_a_change_of_colour_reaches_what_cannot_be_followed():
    frames = [scenery(128, 128) // 2 for _ in range(3)]
    frames[1][50:66, 50:66] = 200
    added, keys = paint(frames, lambda picture: picture.point(lambda value: value + 30))
    assert keys == [0, 2] and added == pytest.approx(30, abs=1)


def test_a_keyframe_starts_from_the_texture_of_the_one_before():
    frames, model = pan(9), Grain()
    added, _ = paint(frames, model)
    handed = model.given[1].astype(np.float32) - frames[8]
    assert np.corrcoef(handed[:, :-8].ravel(), added[0, :, 8:].ravel())[0, 1] > 0.6


@pytest.mark.parametrize("percent", [150, 600])
def test_handing_over_does_not_run_away(percent):
    added, _ = paint([scenery(96, 64)] * 30, lambda p: p.filter(ImageFilter.UnsharpMask(2, percent, 0)), spacing=1)
    assert added[-1].std() < 1.25 * added[0].std()


@pytest.mark.parametrize("size", [(192, 128), (48, 32)])
def test_the_result_has_the_size_that_enhance_returns(tmp_path, size):
    frames = pan(10)
    result = enhance_video(
        write(tmp_path / "a.mp4", frames), tmp_path / "b.mp4", lambda p: p.resize(size).convert("RGBA")
    )
    assert distance(read(result.path)[0], [np.asarray(Image.fromarray(frame).resize(size)) for frame in frames]) < 5


@pytest.mark.parametrize(("count", "lengths"), [(3, [3]), (8, [8]), (9, [8, 4]), (18, [8, 8, 8])])
def test_windows_cover_every_frame_and_fade_into_each_other(tmp_path, count, lengths):
    frames, given = [frame // 2 for frame in pan(count)], []

    def brighter_each_time(pictures):
        given.append(len(pictures))
        return [picture.point(lambda value: value + 40 * len(given)) for picture in pictures]

    source = write(tmp_path / "a.mp4", frames)
    result = enhance_windows(source, tmp_path / "b.mp4", brighter_each_time, window=8, overlap=3)
    added = np.array(read(result.path)[0], np.float32) - frames
    assert given == lengths and added.std((1, 2, 3)).max() < 3
    assert all(-2 < b - a < 12 for a, b in pairwise(added.mean((1, 2, 3))))
