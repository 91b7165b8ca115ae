"""Flow models. The probe swaps in the host's own flow predictor, and the exact denoiser answers for the model."""

import pytest
import torch

from tests.hosts.client import HIRES, inpainting

pytestmark = pytest.mark.real_host
ROUNDS_ABOVE_ONE = 1.58  # in float32, this shift puts the top of the schedule just above 1


@pytest.fixture
def host(host):
    if not host.is_forge_main_or_neo:
        pytest.skip("this WebUI has no flow predictor to swap in: needs Forge main or Neo")
    return host


def flow(shift=1, **probe):
    return {"scheduler": "Simple", "probe": {"flow_shift": shift, **probe}}


def assert_calibrated(plain, ours):
    assert ours.entry().endswith("schedule: flow")
    assert (ours.drift < plain.drift / 2).all()


@pytest.mark.parametrize("strength", [0.7, 1])
@pytest.mark.parametrize("shift", [1, ROUNDS_ABOVE_ONE, 3])
def test_img2img(host, shift, strength):
    plain, ours = (host.img2img(nc, denoising_strength=strength, **flow(shift)) for nc in (None, True))
    assert (plain.calls[0]["level"] > 1) == (shift == ROUNDS_ABOVE_ONE and strength == 1)
    assert_calibrated(plain, ours)
    assert len(ours.calls) == len(plain.calls) + (strength < 1)  # from pure noise, an iteration would be wasted


def test_inpainting(host):
    plain, ours = (host.img2img(nc, **flow(), **inpainting()) for nc in (None, True))
    assert_calibrated(plain, ours)
    assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])


def test_the_hires_pass(host):
    assert_calibrated(*(host.txt2img(nc, **flow(), **HIRES) for nc in (None, True)))


def test_extra_noise_is_added_unscaled(host):
    with host.options(img2img_extra_noise=0.1):
        assert_calibrated(*(host.img2img(nc, **flow()) for nc in (None, True)))


def test_a_timestep_sampler_runs_plain(host):
    plain, result = (host.img2img(nc, sampler_name="DDIM", **flow()) for nc in (None, True))
    assert torch.equal(result.latent, plain.latent)
    assert result.infotext == plain.infotext
    assert "does not suit this model" in result.status
