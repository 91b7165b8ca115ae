"""Our controls and our script, on any host."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from lib_nc.demo.pictures import to_tensor
from tests import exact
from tests.hosts.client import photo

PASTED = 'a cat\nSteps: 20, Seed: 1, CFG scale: 7, Noise Calibration: "iterations: 4, cutoff: 0.33, hold: 0.25"'


def test_the_closed_header_names_the_preset_in_force(ui):
    ui.go("img2img")
    status, accordion = ui.find("noise_calibration_status"), ui.find("noise_calibration")
    expect(ui.box("noise_calibration")).not_to_be_checked()
    expect(ui.number("noise_calibration_cutoff")).to_be_hidden()
    expect(status).to_have_text("Keep the picture")
    ui.open("noise_calibration")
    expect(ui.number("noise_calibration_hold")).to_be_hidden()
    accordion.get_by_role("button", name="Keep the layout").click()
    expect(status).to_have_text("Keep the layout")
    expect(accordion.locator("button[aria-pressed=true]")).to_have_text("Keep the layout")
    ui.set(noise_calibration_cutoff=0.33)
    expect(status).to_have_text("Custom")
    expect(accordion.locator("button[aria-pressed=true]")).to_have_count(0)


def test_the_preset_buttons_stand_apart(ui):
    ui.open("freqprior")
    first, second, _ = (button.bounding_box() for button in ui.find("freqprior_presets button").all())
    assert second["x"] - first["x"] - first["width"] > 4


def test_freqpriors_header_says_where_it_cannot_run(ui, host):
    expect(ui.find("freqprior_status")).to_have_text("Standard" if host.has("AnimateDiff") else "not available")
    if not host.has("AnimateDiff"):
        ui.open("freqprior")
        expect(ui.find("freqprior")).to_contain_text("AnimateDiff is not loaded")


def test_the_header_names_a_number_that_will_be_refused(ui):
    ui.go("img2img")
    ui.open("noise_calibration", "noise_calibration_advanced")
    ui.number("noise_calibration_cutoff").fill("7")
    expect(ui.find("noise_calibration_status")).to_have_text("Cutoff must be a number from 0 to 1")
    ui.set(noise_calibration_cutoff=0.5, noise_calibration_iterations=2.5)
    expect(ui.find("noise_calibration_status")).to_have_text("Iterations must be a whole number from 0 to 10")


def test_presets_set_the_controls(ui):
    ui.open("freqprior")
    ui.find("freqprior").get_by_role("button", name="Paper").click()
    expect(ui.number("freqprior_search_steps")).to_have_value("16")
    expect(ui.find("freqprior_solver input:checked")).to_have_value("DDIM")
    ui.go("img2img")
    ui.open("noise_calibration")
    for name, values in (("Paper", ("3", "0.5", "0")), ("Keep the layout", ("1", "0.2", "0.5"))):
        ui.find("noise_calibration").get_by_role("button", name=name).click()
        for key, value in zip(("iterations", "cutoff", "hold"), values, strict=True):
            expect(ui.number(f"noise_calibration_{key}")).to_have_value(value)


def test_pasting_sets_everything_and_the_header_follows(ui):
    ui.go("img2img")
    ui.paste(PASTED)
    expect(ui.box("noise_calibration")).to_be_checked()
    expect(ui.number("noise_calibration_cutoff")).to_have_value("0.33")
    expect(ui.find("noise_calibration_status")).to_have_text("Custom")
    ui.paste(PASTED.replace("0.33", "<b>high</b>"))
    expect(ui.number("noise_calibration_cutoff")).to_have_value("0.5")
    expect(ui.number("noise_calibration_hold")).to_have_value("0.25")
    ui.paste("a dog\nSteps: 20, Seed: 1, CFG scale: 7")
    expect(ui.box("noise_calibration")).not_to_be_checked()


@pytest.mark.real_host
def test_the_preview_follows_the_picture_and_the_slider_before_generate(ui, tmp_path):
    def roughness():
        ui.page.wait_for_timeout(500)
        return exact.detail(to_tensor(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"))[..., 8:-8, 8:-8])

    ui.go("img2img")
    ui.open("noise_calibration")
    figure = ui.find("noise_calibration .nc-preview")
    canvas = figure.locator("canvas")
    expect(figure).to_be_hidden()
    ui.find("noise_calibration_preview input").check()
    expect(figure).to_contain_text("Load a picture")
    photo(side=512).save(tmp_path / "cat.png")
    ui.upload(tmp_path / "cat.png")
    expect(canvas).to_be_visible()
    ui.set(noise_calibration_cutoff=0.1)
    coarse = roughness()
    ui.set(noise_calibration_cutoff=1)
    assert roughness() > 2 * coarse
