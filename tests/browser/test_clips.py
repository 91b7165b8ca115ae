"""Calibrated Video by mouse."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.hosts.client import pan

pytestmark = pytest.mark.real_host


def choose_script(ui):
    ui.go("img2img")
    ui.page.locator("#tab_img2img #script_list input").click()
    ui.page.locator("#tab_img2img #script_list .options").get_by_text("Calibrated Video").click()
    ui.set(width=80, height=80, steps=6)


def test_drop_a_clip_generate_and_watch_it(ui, tmp_path):
    choose_script(ui)
    ui.generate(saying="no clip was given")
    ui.find("calibrated_video_drop input[type=file]").set_input_files(pan(tmp_path / "my clip é#1.mp4"))
    expect(ui.find("calibrated_video_about p")).to_contain_text(
        "17 frames of 128×72, 0.7 s. The result will be 106×60."
    )
    ui.set(width=96)
    expect(ui.find("calibrated_video_about p")).to_contain_text("116×66")
    assert 'Calibrated Video: "spacing: 8' in ui.generate(saying="made 17 frames of 116×66")
    player = ui.find("calibrated_video_player")
    expect(player).to_be_visible()
    expect(player).to_have_js_property("videoWidth", 116)
    assert player.evaluate("async video => { await video.play(); return video.duration; }") == pytest.approx(0.68, 0.02)


def test_a_bad_path_is_named_as_text_before_generate(ui):
    choose_script(ui)
    ui.find("calibrated_video_video input").fill("<i>nothing</i>.mp4")
    expect(ui.find("calibrated_video_about p")).to_contain_text("there is no file or folder '<i>nothing</i>.mp4'")


def test_interrupt_leaves_a_clip_and_generate_carries_on(ui, host, tmp_path):
    choose_script(ui)
    ui.find("calibrated_video_video input").fill(str(pan(tmp_path / f"{uuid4()}.mp4")))
    ui.interrupt_at(host, 13)
    ui.generate(None, "9 of 17 frames are in")
    expect(ui.find("calibrated_video_player")).to_have_js_property("videoWidth", 106)
    host.post("nc-probe", {"exact": True})
    ui.generate(saying="carried on")
    assert len(host.record()["outputs"]) == 1


@pytest.mark.parametrize("checkpoint", ["nc-wide"])
def test_with_animatediff_every_frame_is_painted(ui, host, tmp_path):
    host.need("AnimateDiff")
    choose_script(ui)
    ui.find("calibrated_video_video input").fill(str(pan(tmp_path / f"{uuid4()}.mp4", 4)))
    ui.switch_on_animatediff()
    assert "AnimateDiff" in ui.generate_video(host, "made 4 frames", exact=True)
    assert [len(window) for window in host.record()["outputs"]] == [4]
