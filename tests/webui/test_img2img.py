"""Noise Calibration in img2img. The probe's exact denoiser stands in for the UNet unless a test says otherwise."""

import re
from functools import partial

import pytest
import torch

from tests import exact
from tests.hosts.client import NC, decode, inpainting

PAPER = {"iterations": 3, "hold": 0}
UNET = {"exact": False, "thumbnails": False}
OWN_STEP_COUNT = ("adaptive", "ODE")


def test_every_sampler_ends_closer_to_the_input(host, sampler, plain_or_skip):
    job = {"sampler_name": sampler}
    plain = plain_or_skip(lambda: host.img2img(**job))
    paper, ours = host.img2img(PAPER, **job), host.img2img(True, **job)
    assert ours.drift < 0.6 * plain.drift
    if sampler in ("Euler", "DPM++ 2M", "Heun", "DDIM"):  # samplers that add noise soon forget where they started
        assert paper.drift < plain.drift
    by_timestep = sampler in ("DDIM", "DDIM CFG++", "PLMS", "UniPC")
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
    assert batched.comments.count(NC) == 1


def test_the_hosts_own_unet_is_calibrated_too(host):
    plain, ours = host.img2img(probe=UNET), host.img2img(True, probe=UNET)
    assert ours.drift < plain.drift / 2
    assert ours.images != plain.images


@pytest.mark.parametrize("off", [False, {"enabled": False, "iterations": 99}, ["False", 3, 0.5]])
def test_switched_off_changes_nothing(host, off):
    plain, result = host.img2img(probe=UNET), host.img2img(off, probe=UNET)
    assert torch.equal(result.latent, plain.latent)
    assert (result.images, result.infotext, result.comments) == (plain.images, plain.infotext, "")


@pytest.mark.parametrize(
    ("nc", "fields", "reason"),
    [
        ({"iterations": 0, "hold": 0}, {}, "nothing to correct"),
        ({"cutoff": 0}, {}, "nothing to correct"),
        (True, {"denoising_strength": 0}, "no steps"),
        (True, {"denoising_strength": 0.15, "sampler_name": "DDIM"}, "no steps"),
        (True, inpainting(inpainting_fill=0), 'not "original"'),
        (True, inpainting(inpainting_fill=2), 'not "original"'),
    ],
)
def test_where_it_cannot_apply_the_job_runs_plain_and_says_why(host, nc, fields, reason):
    plain, result = host.img2img(**fields), host.img2img(nc, **fields)
    assert torch.equal(result.latent, plain.latent)
    assert result.infotext == plain.infotext
    assert reason in result.comments
    assert reason in result.info["extra_generation_params"]["noise_calibration_status"]


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_extra_noise_is_understood(host, sampler_name):
    with host.options(img2img_extra_noise=0.2):
        plain, ours = (host.img2img(nc, sampler_name=sampler_name) for nc in (None, True))
    assert ours.drift < plain.drift / 2


def test_the_line_under_the_result_tells_what_happened(host):
    line = host.img2img({"iterations": 2}).comments
    assert int(re.match(r"Noise Calibration: VE schedule, 2 extra model calls, mismatch down (\d+)%", line)[1]) > 50


def test_a_picture_that_strays_after_a_short_hold_is_pulled_back_and_the_line_says_so(host):
    job = {"sampler_name": "Euler a", "steps": 20, "denoising_strength": 0.9}
    plain, short, default = (host.img2img(nc, **job) for nc in (None, {"hold": 0.1}, True))
    assert default.drift < short.drift < plain.drift
    assert "strayed after the hold" in short.comments
    assert "strayed" not in default.comments


@pytest.mark.parametrize("sampler_name", ["Euler", "DDIM"])
def test_without_a_hold_a_picture_whose_iterations_diverge_is_held_and_the_line_says_so(host, sampler_name):
    job = partial(host.img2img, {"hold": 0}, sampler_name=sampler_name)
    converged, diverged = job(), job(probe={"fault": "bias", "at": 1})
    assert diverged.drift < converged.drift / 2
    assert "iterations diverged" in diverged.comments
    assert "held" not in converged.comments


def test_progress_counts_our_calls_and_leaves_the_step_counters_true(host):
    plain, ours = host.img2img(n_iter=2), host.img2img({"iterations": 4}, n_iter=2)
    assert [call["text"] for call in ours.calls[:5]] == [*(f"{NC} {n}/4" for n in (1, 2, 3, 4)), None]
    progress = [call["progress"] for call in ours.calls]
    assert progress == sorted(progress)
    assert progress == pytest.approx([index / len(progress) for index in range(len(progress))], abs=0.08)
    assert [c["host_step"] for c in ours.calls if not c["text"]] == [c["host_step"] for c in plain.calls]


def test_the_preview_shows_more_at_a_higher_cutoff(host):
    whole = {"thumbnails": False}
    plain = host.img2img({"cutoff": 0.2}, probe=whole)
    coarse, fine = (host.img2img({"preview": True, "cutoff": cutoff}, probe=whole) for cutoff in (0.2, 0.9))
    assert len(coarse.images) == len(coarse.info["infotexts"]) == 2
    assert decode(coarse.images[0]).tobytes() == decode(plain.images[0]).tobytes()
    assert decode(coarse.images[1]).size == decode(coarse.images[0]).size
    assert decode(coarse.images[1]).tobytes() != decode(fine.images[1]).tobytes()


def test_the_cutoff_decides_which_band_is_kept(host):
    low, high = (host.img2img({"cutoff": cutoff}, width=128, height=128) for cutoff in (0.25, 0.9))
    assert exact.drift(high.latent, high.reference, 0.7) < exact.drift(low.latent, low.reference, 0.7) / 3
