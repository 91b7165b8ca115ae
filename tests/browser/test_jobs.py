"""Whole jobs by mouse. The Batch tab tests need the WebUI on this machine."""

import time

import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from tests import exact
from tests.conftest import ROOT, wait_for
from tests.hosts.client import decode, photo

from .page import Page

pytestmark = pytest.mark.real_host
RAN = "kept the input's shapes and colours"
SMALL = {"width": 64, "height": 64, "steps": 6}


def test_tick_generate_and_restore_the_last_generation(ui, tmp_path):
    photo().save(tmp_path / "cat.png")
    ui.upload(tmp_path / "cat.png")
    ui.set(**SMALL)
    ui.box("noise_calibration").check()
    ui.open("noise_calibration", "noise_calibration_advanced")
    ui.set(noise_calibration_hold=0.8)
    ui.find("noise_calibration_preview input").check()
    assert "hold: 0.8, preview: True, keep: Shapes and colours, schedule: VE" in ui.generate(saying=RAN)
    expect(ui.find("gallery .grid-container img")).to_have_count(1)  # the preview is no result
    ui.set(noise_calibration_hold=0.1)
    ui.paste("")
    expect(ui.number("noise_calibration_hold")).to_have_value("0.8")
    expect(ui.box("noise_calibration")).to_be_checked()


@pytest.mark.parametrize("feature", ["noise_calibration", "freqprior"])
def test_one_press_of_interrupt_stops_a_single_picture(ui, host, tmp_path, feature):
    if feature == "freqprior":
        host.need("AnimateDiff")
        host.load("nc-wide")
        ui.switch_on_animatediff()
    else:
        photo().save(tmp_path / "cat.png")
        ui.upload(tmp_path / "cat.png")
    ui.set(**SMALL | {"steps": 20})
    ui.box(feature).check()
    if feature == "freqprior":  # AnimateDiff is only sure of its settings at a second Generate
        host.post("nc-probe", {"exact": True, "thumbnails": True})
        ui.run_to_the_end()
    ui.interrupt_at(host, 4, thumbnails=True)
    ui.generate(None, "rough draft" if feature == "freqprior" else "stopped early")
    assert len(host.record()["calls"]) == 5


@pytest.mark.parametrize("button", ["send_to_img2img", "send_to_inpaint"])
def test_sending_from_an_accordion_that_is_off_leaves_img2imgs_alone(ui, button):
    ui.go("img2img")
    ui.open("noise_calibration")
    ui.box("noise_calibration").check()
    ui.set(noise_calibration_cutoff=0.27)
    ui.go("txt2img")
    ui.set(**SMALL)
    ui.run_to_the_end()
    ui.find(button).click()
    ui.tab = "img2img"
    expect(ui.number("steps")).to_have_value("6")
    ui.settle()
    expect(ui.number("noise_calibration_cutoff")).to_have_value("0.27")
    expect(ui.box("noise_calibration")).to_be_checked()


def test_the_upscale_button_calibrates_and_send_to_carries_the_settings(ui):
    ui.paste("a cat\nSteps: 6, Size: 64x64, Hires upscaler: Lanczos")  # Forge's button fails with a latent upscaler
    expect(ui.number("width")).to_have_value("64")
    ui.box("hr").uncheck()
    ui.box("noise_calibration").check()
    ui.open("noise_calibration")
    ui.set(noise_calibration_cutoff=0.31)
    ui.find("noise_calibration_preview input").check()
    assert "Noise Calibration" not in ui.generate(saying="Hires. fix is off")
    ui.find("gallery .thumbnail-item").first.dispatch_event("click")  # selects it without opening the viewer
    assert "cutoff: 0.31" in ui.generate("upscale", saying=RAN)
    expect(ui.find("noise_calibration .nc-preview canvas")).to_be_visible()
    assert ui.find("gallery .grid-container img").count() <= 2  # Forge keeps the small one too
    ui.find("send_to_img2img").click()
    ui.tab = "img2img"
    expect(ui.number("noise_calibration_cutoff")).to_have_value("0.31")
    expect(ui.box("noise_calibration")).to_be_checked()


def test_png_info_sends_a_picture_back_with_its_settings(ui, host, tmp_path):
    made = host.img2img({"iterations": 2, "hold": 0.4}, probe={"thumbnails": False})
    picture = decode(made.images[0])
    (tmp_path / "made.png").write_bytes(picture.fp.getvalue())
    ui.go("PNG Info")
    ui.page.locator("#pnginfo_image input[type=file]").set_input_files(tmp_path / "made.png")
    expect(ui.page.locator("#tab_pnginfo")).to_contain_text("hold: 0.4")
    ui.page.locator("#tab_pnginfo").get_by_role("button", name="Send to img2img").click()
    ui.tab = "img2img"
    expect(ui.number("noise_calibration_hold")).to_have_value("0.4")
    expect(ui.number("noise_calibration_iterations")).to_have_value("2")
    expect(ui.box("noise_calibration")).to_be_checked()


def test_a_picture_from_the_first_released_format_opens_whole(ui):
    ui.go("PNG Info")
    ui.page.locator("#pnginfo_image input[type=file]").set_input_files(ROOT / "tests/fixtures/picture-1.png")
    expect(ui.page.locator("#tab_pnginfo")).to_contain_text("hold: 0.45")
    ui.page.locator("#tab_pnginfo").get_by_role("button", name="Send to img2img").click()
    ui.tab = "img2img"
    for key, value in {"iterations": "2", "cutoff": "0.35", "hold": "0.45"}.items():
        expect(ui.number(f"noise_calibration_{key}")).to_have_value(value)
    expect(ui.find("noise_calibration_preview input")).to_be_checked()


def test_a_bad_setting_is_shown(ui):
    ui.paste("a cat\nSteps: 6, Seed: 1, Size: 64x64")
    expect(ui.number("width")).to_have_value("64")
    ui.open("freqprior")
    ui.box("freqprior").check()
    ui.number("freqprior_passes").fill("2.5")
    ui.find("generate").click()
    error = ui.page.locator("#html_log_txt2img .error").inner_text()
    if "'NoneType' object is not iterable" in error:
        pytest.skip("this WebUI shows the same text for every error")
    assert "passes must be a whole number from 1 to 5" in error


def frames_in_batch_tab(ui, folder, frames=4):
    (folder / "in").mkdir()
    for frame in range(frames):
        photo(frame % 8).rotate(90 * (frame // 8)).save(folder / f"in/{frame:02}.png")
    ui.go("img2img")
    ui.page.locator("#mode_img2img > .tab-nav").get_by_text("Batch", exact=True).click()
    if (source := ui.find("batch_source").get_by_text("From directory", exact=True)).count():
        source.click()
    ui.find("batch_input_dir textarea").fill(str(folder / "in"))
    ui.find("batch_output_dir textarea").fill(str(folder / "out"))
    ui.set(**SMALL)
    ui.box("noise_calibration").check()


def assert_each_frame_kept(host, frames=4):
    record = host.record()
    inputs, outputs = (torch.cat([torch.tensor(batch) for batch in record[key]]) for key in ("inputs", "outputs"))
    distances = torch.cdist(*(exact.shapes(x, torch.tensor(record["brightness"])) for x in (outputs, inputs)))
    assert distances.argmin(1).tolist() == list(range(frames))
    return sum(call["text"] is not None for call in record["calls"])


def test_a_folder_of_frames(ui, host, tmp_path):
    frames_in_batch_tab(ui, tmp_path)
    ui.generate(saying=f"ran on 4 of 4 pictures, and {RAN}")
    assert assert_each_frame_kept(host) == 4


@pytest.mark.parametrize("checkpoint", ["nc-wide"])
def test_vid2vid_in_the_batch_tab(ui, host, tmp_path):
    host.need("AnimateDiff")
    frames_in_batch_tab(ui, tmp_path, 20 if host.has("ControlNet") else 2)  # more than one context window
    ui.switch_on_animatediff()
    if host.has("ControlNet"):
        assert "closed_loop: N" in ui.generate_video(host, "ran on 20 of 20 frames", exact=True, thumbnails=True)
        assert assert_each_frame_kept(host, 20) == 1
    else:  # AnimateDiff then makes a video of each frame
        assert "Noise Calibration" not in ui.generate_video(host, "Calibrated Video", exact=True)


@pytest.mark.parametrize("checkpoint", ["nc-wide"])
@pytest.mark.parametrize("module", ["none", "reference_only"])
def test_freqprior_with_controlnet(ui, host, tmp_path, module):
    """By mouse, because AnimateDiff itself fails with a ControlNet unit over the API."""
    host.need("AnimateDiff")
    host.need("ControlNet")
    for frame in range(2):
        photo(frame).save(tmp_path / f"{frame}.png")
    module, model = host.control_model() if module == "none" else (module, "None")
    ui.switch_on_animatediff()
    ui.page.locator("#txt2img-ad-video-path textarea").fill(str(tmp_path))

    def video(weight, prior):
        # The Forges paste an invalid default for a mode that is left out.
        modes = "Resize Mode: Crop and Resize, Control Mode: Balanced" + (", Hr Option: Both" if host.is_forge else "")
        unit = f'ControlNet 0: "Module: {module}, Model: {model}, Weight: {weight}, {modes}"'
        ours = ', FreqPrior: "passes: 1, search_steps: 2"' if prior else ""
        ui.paste(f"a cat\nSteps: 2, Sampler: Euler, Seed: 1, Size: 64x64, {unit}{ours}")
        expect(ui.find("prompt textarea")).to_have_value("a cat")
        expect(ui.box("freqprior")).to_be_checked(checked=prior)
        ui.page.locator("#txt2img-ad-enable input").check()
        ui.find("controlnet_ControlNet-0_controlnet_enable_checkbox input").evaluate(
            "box => box.checked || box.click()"
        )
        assert f"Weight: {weight}" in ui.generate_video(host, "ran on 2 of 2 frames" if prior else "")
        return host.record()["outputs"]

    if video(0.9, True) == video(0.2, True):
        assert video(0.9, False) == video(0.2, False), "the unit has an effect only without us"
        pytest.skip("this unit has no effect on AnimateDiff, also without us")


def test_reloading_the_ui_stacks_nothing_up(browser, host):
    def facts():
        axes = host.defaults("X/Y/Z plot", "txt2img")[0]["choices"]
        return host.img2img(True).calls, [label for label in axes if label.startswith(("[Noise Cal", "[FreqPrior"))]

    before = facts()
    for _ in range(3):
        with browser.new_context() as context:
            ui = Page(context, host.url)
            ui.settle()
            ui.page.locator("footer, #footer").get_by_text("Reload UI").click()
            ui.settle()
        time.sleep(10)
        wait_for(host.url)
    assert facts() == before
    assert len(before[1]) == 7 + 10


@pytest.mark.parametrize("painted", [False, True])
def test_a_keep_mask_is_loaded_or_painted(ui, host, tmp_path, painted):
    photo(side=256).save(tmp_path / "cat.png")
    mask = Image.new("L", (256, 256))
    mask.paste(255, (176, 0, 256, 256))
    mask.save(tmp_path / "mask.png")
    ui.upload(tmp_path / "cat.png")
    ui.set(width=128, height=128, steps=6, seed=1)
    ui.run_to_the_end()
    ui.open("noise_calibration", "noise_calibration_keep_mask")
    ui.box("noise_calibration").check()
    place = ui.find("noise_calibration_keep_mask")
    place.locator("input[type=file]").set_input_files(tmp_path / ("cat.png" if painted else "mask.png"))
    ui.page.wait_for_timeout(2000)
    if painted:
        canvas = place.locator("canvas").first
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        for across in range(70, 96, 3):
            ui.page.mouse.move(box["x"] + box["width"] * across / 100, box["y"] + 0.35 * box["height"])
            ui.page.mouse.down()
            ui.page.mouse.move(box["x"] + box["width"] * across / 100, box["y"] + 0.9 * box["height"], steps=5)
            ui.page.mouse.up()
        ui.page.wait_for_timeout(1000)
    assert "keep_mask: used" in ui.generate(saying="within the keep-mask")
    plain, ours = map(torch.tensor, host.record()["outputs"])
    assert (ours - plain)[..., :7].abs().mean() < 0.15 * (ours - plain)[..., 12:].abs().mean()
