"""Our controls and our script, on any host."""

import pytest
from playwright.sync_api import expect

PASTED = 'a cat\nSteps: 20, Seed: 1, CFG scale: 7, Noise Calibration: "iterations: 4, cutoff: 0.33, hold: 0.25"'


def test_the_closed_header_forecasts_the_cost(ui):
    ui.go("img2img")
    status = ui.find("noise_calibration_status")
    expect(ui.box("noise_calibration")).not_to_be_checked()
    expect(ui.number("noise_calibration_cutoff")).to_be_hidden()
    expect(status).to_be_visible()
    ui.set(steps=20, denoising_strength=0.6)
    expect(status).to_have_text("+1 model call, about 8%")
    ui.set(steps=40)
    expect(status).to_have_text("+1 model call, about 4%")
    ui.set(denoising_strength=0)
    expect(status).to_have_text("denoising strength is 0")


def test_the_headers_in_txt2img_say_what_is_missing(ui, host):
    expect(ui.find("noise_calibration_status")).to_have_text("Hires fix is off")
    expect(ui.find("freqprior_status")).to_have_text("needs AnimateDiff")
    ui.set(steps=25)
    ui.box("hr").check()
    expect(ui.find("noise_calibration_status")).to_have_text("+1 model call, about 4%")
    if host.has("AnimateDiff"):
        ui.switch_on_animatediff()
        expect(ui.find("freqprior_status")).to_have_text("+8 model calls, about 32%")
    else:
        ui.open("freqprior")
        expect(ui.find("freqprior")).to_contain_text("AnimateDiff is not loaded")


def test_the_header_names_a_number_that_will_be_refused(ui):
    ui.open("freqprior")
    ui.set(freqprior_passes=2.5)
    expect(ui.find("freqprior_status")).to_have_text("passes must be a whole number from 1 to 5")
    ui.go("img2img")
    ui.open("noise_calibration")
    ui.number("noise_calibration_cutoff").fill("7")
    expect(ui.find("noise_calibration_status")).to_have_text("cutoff must be a number from 0 to 1")
    ui.set(noise_calibration_cutoff=0.333)
    expect(ui.find("noise_calibration_status")).to_contain_text("+1 model call")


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
    expect(ui.find("noise_calibration_status")).to_contain_text("+4 model calls")
    ui.paste(PASTED.replace("0.33", "<b>high</b>"))
    expect(ui.number("noise_calibration_cutoff")).to_have_value("0.5")
    expect(ui.number("noise_calibration_hold")).to_have_value("0.25")
    ui.paste("a dog\nSteps: 20, Seed: 1, CFG scale: 7")
    expect(ui.box("noise_calibration")).not_to_be_checked()


def test_neos_two_call_sampler_halves_the_share(ui, request):
    if request.config.getoption("--webui"):
        pytest.skip("only Forge Neo has this sampler")
    ui.go("img2img")
    ui.set(steps=20, denoising_strength=0.6)
    ui.find("sampling input").click()
    ui.page.get_by_role("button", name="DPM++ 2s a RF").click()
    expect(ui.find("noise_calibration_status")).to_have_text("+1 model call, about 4%")
