"""Kinds of model, and the refiner."""

import pytest
import torch

from tests.hosts.client import inpainting

UNET = {"exact": False}
real = pytest.mark.real_host


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_equivalent_eps_and_v_models_give_the_same_result(host, sampler_name):
    eps_plain, eps = (host.img2img(nc, sampler_name=sampler_name) for nc in (None, True))
    host.load("nc-v")
    v_plain, v = (host.img2img(nc, sampler_name=sampler_name) for nc in (None, True))
    torch.testing.assert_close(v_plain.latent, eps_plain.latent, atol=0.02, rtol=0)
    torch.testing.assert_close(v.latent, eps.latent, atol=0.02, rtol=0)


@pytest.mark.parametrize("steps", [1, 2, 4])
@pytest.mark.parametrize("sampler_name", ["Euler a", pytest.param("LCM", marks=real)])
def test_few_step_models(host, sampler_name, steps):
    plain, ours = (host.img2img(nc, sampler_name=sampler_name, steps=steps, batch_size=4) for nc in (None, True))
    assert ours.drift.mean() < plain.drift.mean()


@real
@pytest.mark.parametrize("checkpoint", ["nc-v"])
@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_zero_terminal_snr_at_full_strength(host, sampler_name, plain_or_skip):
    job = {"sampler_name": sampler_name, "denoising_strength": 1}
    with host.options(sd_noise_schedule="Zero Terminal SNR"):
        plain_or_skip(lambda: host.img2img(**job))  # A1111 gives img2img the new schedule one job late
        plain, ours = plain_or_skip(lambda: host.img2img(**job)), host.img2img(True, **job)
    if sampler_name == "Euler" and plain.calls[0]["level"] < 1000:
        pytest.skip("this WebUI ignores its setting for zero terminal SNR")
    assert ours.calls[0]["level"] == plain.calls[0]["level"]
    assert ours.drift < plain.drift / 2


@real
@pytest.mark.parametrize("checkpoint", ["nc-xl", "nc-refiner", "nc-forge-xl"])
def test_sdxl_conditioning(host):
    plain, ours = host.img2img(probe=UNET), host.img2img(True, probe=UNET)
    assert ours.entry().endswith("VE")
    assert ours.drift < plain.drift / 2


@real
@pytest.mark.parametrize("checkpoint", ["nc-inpaint"])
def test_nine_channel_inpainting(host):
    plain, ours = (host.img2img(nc, probe=UNET, batch_size=2, **inpainting()) for nc in (None, True))
    assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])
    assert (ours.drift < plain.drift / 2).all()


@real
@pytest.mark.parametrize("switch_at", [0.1, 0.3, 0.8])
@pytest.mark.parametrize(("checkpoint", "refiner"), [("nc-eps", "nc-v"), ("nc-xl", "nc-refiner")])
def test_each_call_meets_the_model_that_it_would_without_us(host, checkpoint, refiner, switch_at, plain_or_skip):
    job = {"refiner_checkpoint": host.title(refiner), "refiner_switch_at": switch_at, "probe": UNET}
    plain = plain_or_skip(lambda: host.img2img(**job))
    models = [call["checkpoint"] for call in plain.calls]
    if not models[-1].startswith(refiner):
        pytest.skip("this WebUI does not switch to a refiner")
    host.load(checkpoint)
    ours = host.img2img({"iterations": 2}, **job)
    assert [call["checkpoint"] for call in ours.calls] == models[:1] * 2 + models
    assert ours.drift < plain.drift / 2
