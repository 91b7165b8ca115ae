"""FreqPrior and vid2vid beside AnimateDiff."""

import pytest
import torch

from lib_nc.settings import FREQPRIOR
from tests import exact
from tests.hosts.client import HIRES, PRIOR, JobFailed, animatediff, encode, photo

UNET = {"exact": False}
DRAFT_CALLS = 6
real = pytest.mark.real_host


@pytest.fixture
def host(video_host):
    return video_host


def clip(frames):
    return {"init_images": [encode(photo(frame)) for frame in range(frames)], "batch_size": frames}


def likeness_of_detail(*videos):
    return torch.cosine_similarity(*((x - exact.low(x, 0.5)).flatten() for x in videos), dim=0)


def need_freeinit(host):
    if host.is_forge:
        pytest.skip("AnimateDiff's Forge branch has no FreeInit")


def test_freqprior_with_every_sampler(host, sampler, plain_or_skip):
    job = {"sampler_name": sampler, "scripts": animatediff(4), "steps": 5}
    plain = plain_or_skip(lambda: host.txt2img(**job))
    ours = host.txt2img(prior=True, **job)
    assert ours.entry(PRIOR).startswith("passes: 2, cos_theta: 0.8, middle_timestep: 321, filter: Butterworth")
    darker_draft = host.txt2img(prior=True, probe={"fault": "bias", "at": DRAFT_CALLS - 1}, **job)
    assert darker_draft.latent.mean() < ours.latent.mean() - 0.001
    assert ours.latent.diff().std() == pytest.approx(plain.latent.diff().std(), rel=0.25)
    if "adaptive" not in sampler and "ODE" not in sampler:
        assert [call["step"] for call in ours.calls[DRAFT_CALLS:]] == [call["step"] for call in plain.calls]
        assert ours.probe["random"] == plain.probe["random"]


def test_sigma_and_timestep_samplers_find_the_same_prior(host):
    job = {"prior": True, "scripts": animatediff(4), "steps": 50}
    euler, ddim = (host.txt2img(sampler_name=name, **job).latent for name in ("Euler", "DDIM"))
    assert (euler - ddim).norm() < 0.15 * euler.norm()


@pytest.mark.parametrize(("frames", "size"), [(1, (64, 64)), (5, (72, 56)), (16, (64, 64)), (40, (64, 64))])
def test_a_seed_repeats_its_video_with_the_plain_ones_layout_and_new_detail(host, frames, size):
    job = {"scripts": animatediff(frames), "width": size[0], "height": size[1]}
    first, second, plain = (host.txt2img(prior=prior, **job).latent for prior in (True, True, None))
    assert len(first) == frames
    assert torch.equal(first, second)
    likeness = torch.cosine_similarity(*(exact.low(x.mean(0), 0.2).flatten() for x in (first, plain)), dim=0)
    assert likeness > 0.3
    assert likeness_of_detail(first, plain) < 0.3


def test_each_video_of_a_batch_count_gets_its_own_prior(host):
    both = host.txt2img(prior=True, scripts=animatediff(4), n_iter=2)
    assert torch.equal(both.latent[4:], host.txt2img(prior=True, scripts=animatediff(4), seed=5).latent)
    assert likeness_of_detail(*both.latent.split(4)) < 0.3


def test_every_setting_of_freqprior_reaches_the_video(host):
    changes = {"passes": 1, "cos_theta": 0.4, "middle_timestep": 600, "filter": "Ideal", "spatial_stop": 0.5}
    changes |= {"temporal_stop": 0.6, "search_steps": 1, "solver": "DDIM"}
    assert list(changes) == [setting.key for setting in FREQPRIOR.settings]
    standard = host.txt2img(prior=True, scripts=animatediff(4), steps=5).latent
    for key, value in changes.items():
        changed = host.txt2img(prior={key: value}, scripts=animatediff(4), steps=5).latent
        assert (changed - standard).abs().max() > 0.001, key


def test_the_paper_preset_takes_32_calls_down_to_the_middle_timestep(host):
    plain, paper = (host.txt2img(prior=prior, scripts=animatediff(4)) for prior in (None, {"preset": "Paper"}))
    levels = [call["level"] for call in paper.calls]
    assert len(levels) == len(plain.calls) + 32
    assert levels[:16] == levels[16:32] == sorted(levels[:16], reverse=True)
    assert levels[0] == pytest.approx(plain.calls[0]["level"])
    animated = levels[0] > 20  # reForge ignores AnimateDiff's schedule
    assert levels[15] == pytest.approx(float(exact.sd_sigmas(animated)[363]), rel=0.01)


def test_the_drafts_are_named_and_leave_the_job_counters_alone(host):
    calls = host.txt2img(prior=True, scripts=animatediff(4), steps=25).calls
    assert {tuple(call["job"]) for call in calls} == {(0, 1)}
    assert [call["text"] for call in calls[5:7]] == ["FreqPrior 6/6", None]


def test_an_interrupted_draft_does_not_pass_for_a_video(host):
    draft, late = (
        host.txt2img(prior=True, scripts=animatediff(4), probe={"fault": "interrupt", "at": at}) for at in (3, 8)
    )
    assert draft.status.startswith("did not run") and "rough draft" in draft.status
    assert "FreqPrior stopped: " in draft.infotext and draft.entry(PRIOR) is None
    assert "unfinished" in late.status
    assert "FreqPrior stopped" not in late.infotext and late.entry(PRIOR)


def test_hires_fix_has_freqprior_first_and_calibration_second(host, plain_or_skip):
    job = {"scripts": animatediff(4), "width": 32, "height": 32, **HIRES}
    plain = plain_or_skip(lambda: host.txt2img(**job))
    both = host.txt2img(True, prior=True, **job)
    assert len(both.calls) == len(plain.calls) + DRAFT_CALLS + 1
    assert both.entry() and both.entry(PRIOR)
    assert both.drift.mean() < plain.drift.mean() / 2


@pytest.mark.parametrize(
    ("scripts", "reason"),
    [({}, "AnimateDiff is off"), (animatediff(4, freeinit_enable=True, freeinit_iters=2), "FreeInit is on")],
)
def test_freqprior_stands_down(host, scripts, reason, plain_or_skip):
    if scripts:
        need_freeinit(host)
    plain = plain_or_skip(lambda: host.txt2img(scripts=scripts))
    result = host.txt2img(prior=True, scripts=scripts)
    assert torch.equal(result.latent, plain.latent)
    assert result.entry(PRIOR) is None
    assert reason in result.status


def test_freqprior_stands_down_where_no_signal_is_left(host):
    if "nc-flow" in host.checkpoints:
        host.load("nc-flow")
        result = host.txt2img(prior=True, scripts=animatediff(4), probe={"all_channels": True})
    else:
        older = {"k_sched_type": "karras"} if "k_sched_type" in host.get("sdapi/v1/options") else {}
        with host.options(sigma_max=4500.0, **older):
            result = host.txt2img(prior=True, scripts=animatediff(4), scheduler="Karras")
    assert result.calls[0]["level"] in (1, pytest.approx(4500, rel=0.01))
    assert result.entry(PRIOR) is None
    assert "starts from pure noise" in result.status


def test_a_bad_freqprior_setting_fails_the_job(running_host):
    with pytest.raises(JobFailed, match="FreqPrior: filter must be one of Butterworth, Gaussian, Ideal"):
        running_host.txt2img(prior={"filter": "box"})


@real
def test_without_animatediff_freqprior_says_so(running_host):
    if running_host.has("AnimateDiff"):
        pytest.skip("this WebUI has AnimateDiff")
    plain, result = running_host.txt2img(), running_host.txt2img(prior=True)
    assert torch.equal(result.latent, plain.latent)
    assert "AnimateDiff is not loaded" in result.status


@pytest.mark.parametrize("probe", [{}, pytest.param(UNET, marks=real)], ids=["exact", "motion module"])
def test_vid2vid_keeps_each_frame_through_context_windows(host, probe):
    job = {"scripts": animatediff(6, batch_size=4, is_i2i_batch=True), "probe": probe, "steps": 5, **clip(6)}
    plain, ours = host.img2img(**job), host.img2img(True, **job)
    assert (ours.drift < plain.drift / 2).all()
    distances = torch.cdist(ours.shapes(ours.latent), ours.shapes(ours.reference))
    assert distances.argmin(1).tolist() == list(range(6))


def test_vid2vid_under_animatediffs_defaults_gives_every_frame_and_no_loop(host):
    if host.is_forge:
        pytest.skip("AnimateDiff's Forge branch has vid2vid only in the page")
    ours = host.img2img(True, scripts=animatediff(0, batch_size=4, is_i2i_batch=True), steps=2, **clip(6))
    assert len(ours.latent) == 6
    assert ours.status.startswith("ran on 6 of 6 frames")
    assert "closed_loop: N" in ours.infotext
    with pytest.raises(JobFailed, match=r"only 5 of .* 6 frames.*Number of frames"):
        host.img2img(True, scripts=animatediff(5, batch_size=4, is_i2i_batch=True), **clip(6))
    assert host.get("nc-probe")["calls"] == []


@pytest.mark.parametrize(
    ("settings", "frames", "reason"),
    [({}, 1, "single picture"), ({"is_i2i_batch": True, "freeinit_enable": True, "freeinit_iters": 2}, 4, "FreeInit")],
)
def test_calibration_stands_down(host, settings, frames, reason, plain_or_skip):
    job = {"scripts": animatediff(4, **settings), **clip(frames)}
    if "freeinit_enable" in settings:
        need_freeinit(host)
    plain = plain_or_skip(lambda: host.img2img(**job))
    result = host.img2img(True, **job)
    assert torch.equal(result.latent, plain.latent)
    assert result.entry() is None
    assert reason in result.status


@real
def test_freqprior_through_the_motion_module_follows_prompt_travel(host):
    job = {"scripts": animatediff(6, batch_size=4), "probe": UNET, "steps": 2, "prior": True}
    first, again, other = (host.txt2img(prompt=f"0: a cat\n3: a {word}", **job) for word in ("dog", "dog", "boat"))
    assert len(first.calls) == DRAFT_CALLS + 2
    assert torch.equal(first.latent, again.latent)
    assert not torch.equal(first.latent, other.latent)
