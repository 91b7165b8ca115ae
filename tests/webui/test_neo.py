"""Where Forge Neo differs from the other hosts: first on a real one, then on the stand-in for its later models."""

import numpy as np
import pytest
import torch
from PIL import Image

from lib_nc.demo.pictures import to_tensor
from tests import exact
from tests.hosts.client import HIRES, decode, encode, inpainting, pan, photo

from .test_clips import assert_each_frame_kept, enhance
from .test_flow import assert_calibrated, flow

real = pytest.mark.real_host
TIME_AXIS = flow(time_axis=True, thumbnails=False)
WIDE = {"all_channels": True}


@pytest.fixture
def neo(host):
    if not host.is_neo:
        pytest.skip("needs Forge Neo")
    return host


@real
@pytest.mark.parametrize("model", [{}, flow()], ids=["eps", "flow"])
def test_cfg_pp_without_guidance_equals_euler(neo, model):
    """The exact denoiser ignores the prompt, so the estimate that CFG++ overhears has to be the one that we return."""
    no_hold = {"hold": 0}  # a hold would correct the sampler's error too
    euler, cfg_pp = (neo.img2img(no_hold, sampler_name=name, **model) for name in ("Euler", "Euler CFG++"))
    assert cfg_pp.entry()
    torch.testing.assert_close(cfg_pp.latent, euler.latent, atol=1e-3, rtol=0)


@real
@pytest.mark.parametrize(
    "sampler_name", ["DPM++ 2s a RF", "Euler a", "Euler a CFG++", "DPM++ 2M SDE", "LCM", "Res Multistep", "UniPC"]
)
def test_its_samplers_for_flow_models(neo, sampler_name):
    job = flow(3) | {"sampler_name": sampler_name, "width": 128, "height": 128}
    assert_calibrated(*(neo.img2img(nc, **job) for nc in (None, True)))


@real
@pytest.mark.parametrize(("switch_at", "encodings"), [(100, 1), (1, 2)], ids=["at our first call", "later"])
def test_a_refiner_that_switches_by_noise_level_gets_its_own_prompts(neo, switch_at, encodings):
    job = {"refiner_checkpoint": neo.title("nc-v"), "refiner_switch_at": switch_at}
    job["probe"] = {"exact": False, "refiner_prompt": "a dog"}
    plain, ours = (neo.img2img(nc, **job) for nc in (None, {"iterations": 3}))
    wanted, met = ([(call["checkpoint"], call["prompt"]) for call in result.calls] for result in (plain, ours))
    assert wanted[-1][0].startswith("nc-v") and len({prompt for _, prompt in wanted}) == encodings
    assert met == wanted[:1] * 3 + wanted
    assert ours.drift < plain.drift / 2


@real
@pytest.mark.parametrize("method", ["MultiDiffusion", "Mixture of Diffusers"])
def test_its_own_tiled_diffusion(neo, method):
    tiles = {"Enabled": True, "Method": method, "Tile Width": 64, "Tile Height": 64, "Tile Overlap": 32}
    scripts = {"MultiDiffusion Integrated": neo.arguments("MultiDiffusion Integrated", tiles)}
    plain, ours = (neo.img2img(nc, scripts=scripts, width=128, height=128) for nc in (None, True))
    assert ours.drift < plain.drift / 2
    assert not torch.equal(ours.latent, neo.img2img(True, width=128, height=128).latent)


@real
def test_with_a_time_axis_the_colours_come_back_and_the_preview_is_a_picture(neo):
    cat = photo(side=128)
    job = TIME_AXIS | {"init_images": [encode(cat)], "width": 128, "height": 128}
    plain, ours = (neo.img2img(nc, **job) for nc in (None, {"preview": True}))
    assert ours.latent.shape == (1, 4, 1, 16, 16)
    assert_calibrated(plain, ours)
    drifts = [exact.picture_drift(picture[None], to_tensor(cat)) for picture in (*plain.pictures, *ours.pictures)]
    assert len(drifts) == 3 and max(drifts[1:]) < drifts[0] / 5


@real
def test_with_a_time_axis_inpainting_and_a_keep_mask_both_count(neo):
    top = Image.new("L", (64, 64))
    top.paste(255, (0, 0, 64, 32))
    plain, ours = (neo.img2img(nc, **TIME_AXIS, **inpainting()) for nc in (None, {"keep_mask": encode(top)}))
    assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])
    moved = (ours.latent - plain.latent).abs()
    assert moved[..., 5:7, :].mean() < 0.3 * moved[..., :3, :].mean()


@real
def test_with_a_time_axis_a_clip_keeps_its_frames(neo, tmp_path):
    clip = pan(tmp_path / "pan.mp4")
    result = enhance(neo, clip, probe={"flow_shift": 1, "time_axis": True}, fields={"scheduler": "Simple"})
    assert result.latent.ndim == 5 and result.entry().endswith("schedule: flow")
    assert_each_frame_kept(result, clip)


def assert_stood_down(plain, result, reason):
    assert torch.equal(result.latent, plain.latent)
    assert result.infotext == plain.infotext
    assert reason in result.status


@pytest.mark.parametrize("checkpoint", ["nc-pixel-decoder"])
@pytest.mark.parametrize("multiplier", [1, 0.8])
def test_noise_in_the_place_of_the_input_is_not_kept(host, multiplier):
    job = {"denoising_strength": 1, "initial_noise_multiplier": multiplier, "probe": WIDE}
    assert_stood_down(host.img2img(**job), host.img2img(True, **job), "only noise")


@pytest.mark.parametrize("checkpoint", ["nc-image-to-video"])
def test_a_placeholder_latent_is_not_kept(host):
    assert_stood_down(*(host.img2img(nc, probe=WIDE) for nc in (None, True)), "blank")


@pytest.mark.parametrize("checkpoint", ["nc-flow-5d"])
class TestBatchesWithSixteenChannelsAndATimeAxis:
    @pytest.mark.parametrize("strength", [0.7, 1])
    def test_img2img(self, host, strength):
        job = {"batch_size": 2, "denoising_strength": strength, "probe": WIDE}
        assert_calibrated(*(host.img2img(nc, **job) for nc in (None, True)))

    def test_the_preview_is_a_picture(self, host):
        result = host.img2img({"preview": True, "cutoff": 1}, batch_size=2, probe=WIDE | {"thumbnails": False})
        first, _, preview = (np.array(decode(image), float) for image in result.images)
        assert preview.shape == first.shape
        given = result.reference[0, :3].movedim(0, -1)
        assert np.corrcoef(preview.flatten(), given.flatten())[0, 1] > 0.9

    def test_inpainting(self, host):
        plain, ours = (host.img2img(nc, batch_size=2, probe=WIDE, **inpainting()) for nc in (None, True))
        assert_calibrated(plain, ours)
        assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])

    def test_the_hires_pass(self, host):
        assert_calibrated(*(host.txt2img(nc, batch_size=2, probe=WIDE, **HIRES) for nc in (None, True)))
