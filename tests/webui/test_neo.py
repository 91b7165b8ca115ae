"""Where Forge Neo differs from the other hosts. Only the stand-in has these checkpoints."""

import numpy as np
import pytest
import torch

from tests.hosts.client import HIRES, decode, inpainting

FLOW = {"all_channels": True}


@pytest.fixture
def checkpoint():
    return "nc-flow-5d"


def assert_calibrated(plain, ours):
    assert ours.entry().endswith("schedule: flow")
    assert (ours.drift < plain.drift / 2).all()


def assert_stood_down(plain, result, reason):
    assert torch.equal(result.latent, plain.latent)
    assert result.infotext == plain.infotext
    assert reason in result.status


@pytest.mark.parametrize("checkpoint", ["nc-pixel-decoder"])
@pytest.mark.parametrize("multiplier", [1, 0.8])
def test_noise_in_the_place_of_the_input_is_not_kept(host, multiplier):
    job = {"denoising_strength": 1, "initial_noise_multiplier": multiplier, "probe": FLOW}
    assert_stood_down(host.img2img(**job), host.img2img(True, **job), "only noise")


@pytest.mark.parametrize("checkpoint", ["nc-flow-shifted"])
@pytest.mark.parametrize("strength", [0.7, 1])
def test_a_shift_that_rounds_the_top_level_above_one_is_still_flow(host, strength):
    assert_calibrated(*(host.img2img(nc, denoising_strength=strength, probe=FLOW) for nc in (None, True)))


@pytest.mark.parametrize("checkpoint", ["nc-flow", "nc-flow-5d"])
def test_the_preview_is_a_picture_with_or_without_a_time_axis(host):
    result = host.img2img({"preview": True, "cutoff": 1}, batch_size=2, probe=FLOW | {"thumbnails": False})
    first, _, preview = (np.array(decode(image), float) for image in result.images)
    assert preview.shape == first.shape
    given = result.reference[0, :3].movedim(0, -1)
    assert np.corrcoef(preview.flatten(), given.flatten())[0, 1] > 0.9


def test_inpainting_with_a_time_axis(host):
    plain, ours = (host.img2img(nc, batch_size=2, probe=FLOW, **inpainting()) for nc in (None, True))
    assert_calibrated(plain, ours)
    assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])


def test_the_hires_pass_with_a_time_axis(host):
    assert_calibrated(*(host.txt2img(nc, batch_size=2, probe=FLOW, **HIRES) for nc in (None, True)))


def test_extra_noise_is_added_unscaled_to_a_flow_latent(host):
    with host.options(img2img_extra_noise=0.1):
        assert_calibrated(*(host.img2img(nc, probe=FLOW) for nc in (None, True)))


def test_a_timestep_sampler_on_a_flow_model_runs_plain(host):
    plain, result = (host.img2img(nc, sampler_name="DDIM", probe=FLOW) for nc in (None, True))
    assert_stood_down(plain, result, "does not suit this model")


def test_cfg_pp_without_guidance_equals_euler(host):
    no_hold = {"hold": 0}  # a hold would correct the sampler's error too
    euler, cfg_pp = (host.img2img(no_hold, sampler_name=name, probe=FLOW) for name in ("Euler", "Euler CFG++"))
    assert cfg_pp.entry()
    torch.testing.assert_close(cfg_pp.latent, euler.latent, atol=1e-3, rtol=0)


@pytest.mark.parametrize("switch_at", [0.875, 0.5])
def test_a_refiner_that_switches_by_noise_level_gets_its_own_prompts(host, switch_at):
    """At 0.875 it takes over during our first call. The stand-in fails a call with the other model's prompts."""
    assert_calibrated(*(host.img2img(nc, refiner_switch_at=switch_at, probe=FLOW) for nc in (None, {"iterations": 3})))
