"""The hosts' own scripts and other extensions, the real ones. Run these in both load orders."""

import pytest
import torch

from tests.hosts.client import HIRES, NC, PRIOR, JobFailed, animatediff, encode, inpainting, photo

pytestmark = pytest.mark.real_host
UNET = {"exact": False}
WHOLE = {"thumbnails": False}


def assert_calibrated(host, runs=1, plain_or_skip=lambda job: job(), **job):
    plain = plain_or_skip(lambda: host.img2img(**job))
    ours = host.img2img(True, **job)
    assert len(ours.calls) == len(plain.calls) + runs
    assert ours.drift.mean() < plain.drift.mean() / 2
    assert ours.entry()
    return ours


def selected(host, script, changes, tab="img2img"):
    return {"script_name": script, "script_args": host.arguments(script, changes, tab), "probe": WHOLE}


def control_unit(host, **settings):
    return host.control_unit(image=encode(photo(3)), processor_res=64, **settings)


def test_sd_upscale_calibrates_each_tile_and_gets_no_preview_among_them(host):
    job = selected(host, "SD upscale", {"Tile overlap": 0, "Upscaler": "Lanczos", "Scale Factor": 2})
    assert_calibrated(host, runs=4, **job)
    with_preview = host.img2img({"preview": True}, **job)
    assert len(with_preview.images) == 1
    assert with_preview.status.startswith("ran on 4 of 4 tiles")


def test_ultimate_sd_upscale(host):
    changes = {"Tile width": 64, "Padding": 0, "Mask blur": 0, "Upscaler": 1, "Type": 0, "Target size type": 2}
    job = selected(host, "Ultimate SD upscale", changes)
    plain, ours = (host.img2img(nc, **job) for nc in (None, True))
    assert len(ours.calls) == len(plain.calls) + 4
    assert ours.drift.mean() < plain.drift.mean() / 2
    assert ours.entry()


def test_loopback(host):
    ours = assert_calibrated(host, runs=2, **selected(host, "Loopback", {"Loops": 2, "Final denoising strength": 0.7}))
    assert ours.status.startswith("ran on 2 of 2 pictures")


@pytest.mark.parametrize(
    ("script", "changes"),
    [
        ("Prompt matrix", {}),
        ("Prompts from file or textbox", {"List of prompt inputs": "a cat\na dog"}),
    ],
)
def test_scripts_that_vary_the_prompt(host, script, changes):
    job = selected(host, script, changes)
    assert assert_calibrated(host, runs=2, prompt="a cat|a hat", **job).status.startswith("ran on 2 of 2 pictures")


@pytest.mark.parametrize(
    ("script", "changes", "reason"),
    [
        ("Outpainting mk2", {"Pixels to expand": 64, "Outpainting direction": ["left"]}, "outpainting"),
        (
            "Poor man's outpainting",
            {"Pixels to expand": 32, "Outpainting direction": ["left"], "Masked content": 1},
            "outpainting",
        ),
        ("img2img alternative test", {"Decode steps": 3}, "img2img alternative test"),
    ],
)
def test_scripts_that_leave_nothing_to_keep_run_plain_and_are_named(host, script, changes, reason, plain_or_skip):
    job = selected(host, script, changes) | {"steps": 3}
    plain = plain_or_skip(lambda: host.img2img(**job))
    result = host.img2img(True, **job)
    assert torch.equal(result.pictures, plain.pictures)
    assert result.status.startswith("did not run") and reason in result.status


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_soft_inpainting(host, sampler_name, plain_or_skip):
    scripts = {"Soft Inpainting": host.arguments("Soft Inpainting", {"Soft inpainting": True})}
    job = inpainting(mask_blur=8, sampler_name=sampler_name, scripts=scripts, probe=WHOLE)
    plain, ours = plain_or_skip(lambda: host.img2img(**job)), host.img2img(True, **job)
    assert ours.entry()
    assert ours.drift < 0.9 * plain.drift  # much of the picture is only partly ours to change


def test_lora_and_prompt_syntax_reach_our_calls(host):
    """With one step and no hold, our calls' effect is the difference between two runs."""

    def effect(prompt):
        plain, ours = (host.img2img(nc, prompt=prompt, steps=1, probe=UNET) for nc in (None, {"hold": 0}))
        return ours.latent - plain.latent

    cat = effect("a cat")
    assert torch.equal(effect("a [cat:dog:5]"), cat)
    assert not torch.allclose(effect("a dog"), cat, atol=1e-4)
    assert not torch.allclose(effect("a cat <lora:nc-lora:1>"), cat, atol=1e-4)


def test_dynamic_thresholding(host):
    names = ("Dynamic Thresholding (CFG Scale Fix)", "DynamicThresholding (CFG-Fix) Integrated")
    name = names[host.has(names[1])]
    defaults = [arg["value"] for arg in host.defaults(name)]
    job = {"cfg_scale": 12, "probe": UNET}
    ours = assert_calibrated(host, scripts={name: [True, 3, *defaults[2:]]}, **job)
    assert not torch.equal(ours.latent, host.img2img(True, **job).latent)


def tiled(host, method, **more):
    changes = {"Method": method, "Latent tile width": 16, "Latent tile height": 16, "Latent tile overlap": 4} | more
    return {"Tiled Diffusion": [True, *host.arguments("Tiled Diffusion", changes)[1:]]}


@pytest.mark.parametrize("method", ["MultiDiffusion", "Mixture of Diffusers"])
def test_tiled_diffusion(host, method):
    wide = {"width": 224, "height": 128, "init_images": [encode(photo().resize((224, 128)))]}
    assert "Tiled Diffusion" in assert_calibrated(host, scripts=tiled(host, method), **wide).infotext


def test_noise_inversion_keeps_its_own_noise(host):
    inversion = {"Enable Noise Inversion": True, "Inversion steps": 2, "Renoise strength": 0}
    job = {"scripts": tiled(host, "MultiDiffusion", **inversion)}
    plain, result = host.img2img(**job), host.img2img(True, **job)
    assert torch.equal(result.latent, plain.latent)
    assert result.entry() is None
    assert "another extension" in result.status


@pytest.mark.parametrize("every_script", [False, True])
def test_adetailers_own_passes_are_left_alone(host, every_script):
    host.need("ADetailer")
    detector = next((name for name in host.get("adetailer/v1/ad_model")["ad_model"] if name.endswith(".pt")), None)
    if detector is None:
        pytest.skip("ADetailer has no detection model")
    job = {"scripts": {"ADetailer": [True, {"ad_model": detector, "ad_confidence": 1e-6, "ad_mask_k": 1}]}}
    with host.options(ad_only_selected_scripts=not every_script):
        plain, ours = (host.img2img(nc, probe=WHOLE, n_iter=2, **job) for nc in (None, {"preview": True}))
    assert len(plain.calls) > 2 * 8  # it did find something to repaint
    assert len(ours.calls) == len(plain.calls) + 2
    assert len(ours.images) == len(plain.images) + 1
    assert all(ours.entry(infotext=text) for text in ours.info["infotexts"])


@pytest.mark.parametrize("checkpoint", ["nc-wide"])
@pytest.mark.parametrize("unit", [{}, {"module": "reference_only", "model": "None"}], ids=["model", "reference"])
def test_controlnet(host, unit, plain_or_skip):
    job = {"probe": UNET, "steps": 5}
    ours = assert_calibrated(host, plain_or_skip=plain_or_skip, scripts=control_unit(host, **unit), **job)
    assert not torch.equal(ours.latent, host.img2img(True, **job).latent)
    assert torch.equal(ours.latent, host.img2img(True, scripts=control_unit(host, **unit), **job).latent)


def axis(host, tab, label, values):
    choices = host.defaults("X/Y/Z plot", tab)[0]["choices"]
    assert choices.count(label) == 1
    job = selected(host, "X/Y/Z plot", {"Include Sub Images": True, "Y type": 0, "Z type": 0}, tab)
    job["script_args"][:3] = choices.index(label), ",".join(values), values
    return job


def cells(result, title=NC):
    return [result.entry(title, text) for text in result.info["infotexts"][-2:]]


def test_an_axis_switches_us_on_and_off_and_nothing_stays(host):
    before = host.img2img()
    on, off = cells(host.img2img(**axis(host, "img2img", f"[{NC}] Enabled", ["True", "False"])))
    assert on and off is None
    after = host.img2img()
    assert (after.infotext, after.calls) == (before.infotext, before.calls)


def test_the_status_sums_up_a_grid_and_stays_out_of_its_infotext(host):
    grid = host.img2img(**axis(host, "img2img", f"[{NC}] Cutoff", ["0", "0.5", "1"]))
    assert grid.status.startswith("ran on 2 of 3 pictures")
    assert grid.status.endswith("did not run on 1: nothing is kept at these settings. Raise Cutoff.")
    assert not any("_status" in text for text in grid.info["infotexts"])


def test_an_axis_over_a_setting_in_the_hires_pass(host, plain_or_skip):
    plain_or_skip(lambda: host.txt2img(**HIRES))
    first, second = cells(host.txt2img(**HIRES, **axis(host, "txt2img", f"[{NC}] Cutoff", ["0.2", "0.8"])))
    assert "cutoff: 0.2," in first and "cutoff: 0.8," in second


def test_a_bad_axis_value_stops_the_plot_before_it_starts(host):
    with pytest.raises(JobFailed, match="hold must be a number from 0 to 1"):
        host.img2img(**axis(host, "img2img", f"[{NC}] Hold", ["0.5", "2"]))
    assert host.get("nc-probe")["calls"] == []


def test_an_axis_over_freqprior(video_host):
    job = axis(video_host, "txt2img", f"[{PRIOR}] Passes", ["1", "3"])
    calls = video_host.txt2img(scripts=animatediff(2), **job).calls
    assert [call["text"] for call in calls if (call["text"] or "").startswith("FreqPrior 1/")] == [
        "FreqPrior 1/3",
        "FreqPrior 1/9",
    ]


def test_an_axis_over_what_is_kept(host):
    first, second = cells(host.img2img(**axis(host, "img2img", f"[{NC}] Keep", ["Shapes only", "Shapes and colours"])))
    assert "keep: Shapes only," in first and "keep: Shapes and colours," in second
