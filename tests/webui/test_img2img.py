"""Noise Calibration in img2img. The probe's exact denoiser stands in for the UNet unless a test says otherwise."""

import re
from itertools import pairwise

import pytest
import torch
from PIL import Image

from tests import exact
from tests.hosts.client import NC, encode, inpainting

PAPER = {"iterations": 3, "hold": 0}
UNET = {"exact": False, "thumbnails": False}
OWN_STEP_COUNT = ("adaptive", "ODE")


def test_every_sampler_ends_closer_to_the_input(host, sampler, plain_or_skip):
    # Forge `previous` runs this one on a uniform schedule. In few steps, it extrapolates most of the hold's gain away.
    job = {"sampler_name": sampler, "width": 128, "height": 128, "steps": 20 if sampler == "DPM++ 3M SDE" else 10}
    plain = plain_or_skip(lambda: host.img2img(**job))
    paper, ours = host.img2img(PAPER, **job), host.img2img(True, **job)
    assert ours.drift < 0.6 * plain.drift
    if sampler in ("Euler", "DPM++ 2M", "Heun", "DDIM"):  # samplers that add noise soon forget where they started
        assert exact.drift(paper.latent, paper.reference) < exact.drift(plain.latent, plain.reference)
    by_timestep = sampler in ("DDIM", "DDIM CFG++", "PLMS") or (sampler == "UniPC" and not host.is_neo)
    assert ours.entry().endswith(f"schedule: {'VP' if by_timestep else 'VE'}")
    if not any(word in sampler for word in OWN_STEP_COUNT):
        assert (len(paper.calls), len(ours.calls)) == (len(plain.calls) + 3, len(plain.calls) + 1)
        assert [c["step"] for c in paper.calls if not c["text"]] == [c["step"] for c in plain.calls]
        assert ours.probe["random"] == plain.probe["random"]


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_inpainting_calibrates_under_the_mask_and_leaves_the_rest(host, sampler_name):
    plain, ours = (host.img2img(nc, sampler_name=sampler_name, batch_size=2, **inpainting()) for nc in (None, True))
    assert torch.equal(ours.latent[..., :4], ours.reference[..., :4])
    assert (ours.drift < plain.drift / 2).all()
    assert ours.probe["random"] == plain.probe["random"]


def test_a_batch_equals_single_runs(host):
    singles = torch.cat([host.img2img(True, seed=seed).latent for seed in (1, 2, 3, 4)])
    batched = host.img2img(True, batch_size=2, n_iter=2)
    torch.testing.assert_close(batched.latent, singles, atol=1e-3, rtol=0)
    assert batched.status.startswith("ran on 4 of 4 pictures, and kept")


def test_the_hosts_own_unet_is_calibrated_too(host):
    plain, ours = host.img2img(probe=UNET), host.img2img(True, probe=UNET)
    assert ours.drift < plain.drift / 2
    assert ours.images != plain.images


@pytest.mark.parametrize("off", [False, {"enabled": False, "iterations": 99}, ["False", 3, 0.5]])
def test_switched_off_changes_nothing(host, off):
    plain, result = host.img2img(probe=UNET), host.img2img(off, probe=UNET)
    assert torch.equal(result.latent, plain.latent)
    assert (result.images, result.infotext, result.status) == (plain.images, plain.infotext, "")


@pytest.mark.parametrize(
    ("nc", "fields", "reason"),
    [
        ({"iterations": 0, "hold": 0}, {}, "Raise Hold"),
        ({"cutoff": 0}, {}, "Raise Cutoff"),
        (True, {"denoising_strength": 0}, "no steps"),
        (True, {"denoising_strength": 0.15, "sampler_name": "DDIM"}, "no steps"),
        (True, inpainting(inpainting_fill=0), 'not "original"'),
        (True, inpainting(inpainting_fill=2), 'not "original"'),
        (True, inpainting(mask=encode(Image.new("L", (64, 64)))), "the mask is empty"),
        (True, {"width": 8, "height": 8}, "too small"),
    ],
)
def test_where_it_cannot_apply_the_job_runs_plain_and_says_why(host, nc, fields, reason):
    plain, result = host.img2img(**fields), host.img2img(nc, **fields)
    assert torch.equal(result.latent, plain.latent)
    assert result.infotext == plain.infotext
    assert result.images == plain.images
    assert result.info["extra_generation_params"]["noise_calibration_status"].startswith("did not run: ")
    assert reason in result.status


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_extra_noise_is_understood(host, sampler_name):
    with host.options(img2img_extra_noise=0.2):
        plain, ours = (host.img2img(nc, sampler_name=sampler_name) for nc in (None, True))
    assert ours.drift < plain.drift / 2


def test_the_line_under_the_result_tells_what_was_kept_and_what_to_try(host):
    assert re.match("kept the input's shapes and colours.*lower Cutoff", host.img2img(True).status)
    assert re.match("calibrated only the starting noise.*raise Hold", host.img2img(PAPER).status)


def test_a_longer_hold_stays_closer(host):
    job = {"sampler_name": "Euler a", "steps": 30, "denoising_strength": 0.75, "cfg_scale": 1, "batch_size": 4}
    drifts = [host.img2img({"hold": hold}, **job).drift.mean() for hold in (0.1, 0.3, 0.5, 0.7, 1)]
    assert all(longer < shorter for shorter, longer in pairwise(drifts))
    assert drifts[1] > 2 * drifts[3] > 20 * drifts[4]


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM", "Euler CFG++", "DDIM CFG++"])
def test_an_iteration_that_goes_wrong_leaves_no_trace(host, sampler_name):
    if sampler_name not in host.samplers:
        pytest.skip(f"this WebUI has no {sampler_name}")
    plain = host.img2img(sampler_name=sampler_name)
    undone = host.img2img({"hold": 0}, sampler_name=sampler_name, probe={"fault": "bias", "at": 1})
    assert undone.entry()
    torch.testing.assert_close(undone.latent, plain.latent, atol=1e-3, rtol=0)


def test_our_calls_are_named_and_leave_the_hosts_counters_true(host):
    plain, ours = host.img2img(n_iter=2), host.img2img({"iterations": 4}, n_iter=2)
    assert [call["text"] for call in ours.calls[:5]] == [*(f"{NC} {n}/4" for n in (1, 2, 3, 4)), None]
    assert [call for call in ours.calls if not call["text"]] == plain.calls
    assert {tuple(call["job"]) for call in ours.calls} == {(0, 2), (1, 2)}


def test_the_preview_shows_more_at_a_higher_cutoff(host):
    job = {"probe": {"thumbnails": False}, "width": 128, "height": 128}
    plain = host.img2img({"cutoff": 0.2}, **job)
    coarse, fine = (host.img2img({"preview": True, "cutoff": cutoff}, **job) for cutoff in (0.2, 0.9))
    assert len(coarse.images) == len(coarse.info["infotexts"]) == 2
    assert torch.equal(coarse.pictures[:1], plain.pictures)
    assert exact.detail(fine.pictures[1:]) > 2 * exact.detail(coarse.pictures[1:])


def test_the_cutoff_decides_which_band_is_kept(host):
    def drift(cutoff):
        result = host.img2img({"cutoff": cutoff}, width=128, height=128)
        return (result.shapes(result.latent, 0.7) - result.shapes(result.reference, 0.7)).square().mean()

    assert drift(0.9) < drift(0.25) / 3
