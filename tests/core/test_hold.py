from functools import partial
from itertools import pairwise

import pytest
import torch
from k_diffusion import sampling
from torchdiffeq import odeint

from lib_nc import calibrate_noise, sample_calibrated
from tests import exact

MODEL = exact.Mixture()
REFERENCE, NOISE = MODEL.sample(6), exact.randn(6, 4, 16, 16, seed=5)
SIGMAS = sampling.get_sigmas_karras(10, 0.03, 3.0)


def own_levels(function, **options):
    return lambda model, x, sigmas: function(model, x, float(sigmas[-2]), float(sigmas[0]), disable=True, **options)


def restart(model, x, sigmas):
    """Goes most of the way, adds noise again, and goes down once more."""
    x = sampling.sample_heun(model, x, sigmas[:9], disable=True)
    x = x + (sigmas[3] ** 2 - sigmas[8] ** 2).sqrt() * torch.randn_like(x)
    return sampling.sample_heun(model, x, sigmas[3:], disable=True)


NAMES = "euler euler_ancestral heun dpm_2 dpm_2_ancestral lms dpmpp_2s_ancestral dpmpp_sde dpmpp_2m dpmpp_2m_sde"
SAMPLERS = {name: partial(getattr(sampling, f"sample_{name}"), disable=True) for name in NAMES.split()}
SAMPLERS |= {f"{name}_churn": partial(SAMPLERS[name], s_churn=100) for name in ("euler", "heun", "dpm_2")}
SAMPLERS |= {"dpm_fast": own_levels(sampling.sample_dpm_fast, n=10), "restart": restart}
SAMPLERS |= {"dpm_adaptive": own_levels(sampling.sample_dpm_adaptive)}


def run(sampler, denoiser=MODEL, sigmas=SIGMAS, **settings):
    torch.manual_seed(0)
    return sample_calibrated(SAMPLERS.get(sampler, sampler), denoiser, REFERENCE, NOISE, sigmas, **settings)


def drift(x):
    return exact.drift(x, REFERENCE).mean()


@pytest.mark.parametrize("name", SAMPLERS)
def test_the_default_beats_the_paper_which_beats_plain_sampling(name):
    counted = [exact.Counted(MODEL) for _ in range(2)]
    plain, ours = run(name, counted[0], iterations=0, hold=0), run(name, counted[1])
    paper = run(name, iterations=3, hold=0)
    assert drift(ours) < drift(paper) / 2
    assert drift(paper) < drift(plain) or "churn" in name  # which replaces half of the noise in every step
    if name != "dpm_adaptive":
        assert len(counted[1].levels) == len(counted[0].levels) + 1


@pytest.mark.parametrize("iterations", [0, 3])
@pytest.mark.parametrize("name", [name for name in SAMPLERS if name != "dpm_adaptive" and "churn" not in name])
def test_without_a_hold_it_is_the_sampler_on_calibrated_noise(name, iterations):
    start = REFERENCE + SIGMAS[0] * calibrate_noise(MODEL, REFERENCE, NOISE, SIGMAS[0], iterations=iterations)
    torch.manual_seed(0)
    expected = SAMPLERS[name](MODEL, start, SIGMAS)
    torch.testing.assert_close(run(name, iterations=iterations, hold=0), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("schedule", "sigmas"), [("VP", SIGMAS), ("flow", SIGMAS / (1 + SIGMAS))])
def test_the_hold_is_the_same_on_every_schedule(schedule, sigmas):
    other = run(partial(exact.ddim, schedule=schedule), exact.on_schedule(MODEL, schedule), sigmas, schedule=schedule)
    torch.testing.assert_close(other, run("euler"), atol=1e-3, rtol=0)


@pytest.mark.parametrize("steps", [6, 10, 20])
@pytest.mark.parametrize("name", ["dpmpp_2m", "dpmpp_2m_sde", "dpmpp_3m_sde"])
def test_multistep_samplers_keep_the_picture_across_a_uniform_schedules_last_step(name, steps):
    sigmas = sampling.append_zero(exact.sd_sigmas()[torch.linspace(700, 0, steps).long()])
    job = partial(run, partial(getattr(sampling, f"sample_{name}"), disable=True), sigmas=sigmas)
    assert drift(job()) < drift(job(iterations=0, hold=0)) / 3


def test_so_does_a_multistep_sampler_that_churns():
    def churning(model, x, sigmas):
        """Starts each step of DPM++ 2M from a raised level."""
        before = None
        for sigma, following in pairwise(sigmas):
            x, raised = x + sigma * torch.randn_like(x), 2**0.5 * sigma
            heading = estimate = model(x, raised.expand(len(x)))
            stride = (raised / following).log()
            if before and following:
                heading = estimate + (estimate - before[0]) * stride / (2 * before[1])
            x, before = torch.lerp(heading, x, following / raised), (estimate, stride)
        return x

    job = partial(run, churning, sigmas=sampling.append_zero(exact.sd_sigmas()[torch.linspace(700, 0, 8).long()]))
    assert drift(job()) < drift(job(iterations=0, hold=0)) / 3


@pytest.mark.parametrize("top", [1.5, 3.3, 8.0])
def test_a_solver_that_strides_past_the_end_keeps_the_picture(top):
    def dopri5(model, x, sigmas):
        def slope(sigma, x):
            return (x - model(x, sigma.expand(len(x)))) / sigma if sigma > 0 else 0 * x

        return odeint(slope, x, sigmas[[0, -1]], rtol=0.01, atol=0.001)[-1]

    job = partial(run, dopri5, exact.wiener, sampling.get_sigmas_karras(8, 0.03, top))
    assert drift(job()) < drift(job(iterations=0, hold=0)) / 4


@pytest.mark.parametrize("shift", [3, 6])
def test_a_shifted_flow_schedule_keeps_the_picture(shift):
    times, model = torch.linspace(0.7, 0, 15), exact.on_schedule(exact.wiener, "flow")
    job = partial(run, "euler", model, shift * times / (1 + (shift - 1) * times), schedule="flow")
    assert drift(job()) < drift(job(iterations=0, hold=0)) / 10


def test_flow_from_pure_noise_wastes_no_call():
    denoiser = exact.Counted(exact.on_schedule(MODEL, "flow"))
    ours, plain = (run("euler", denoiser, torch.linspace(1, 0, 11), schedule="flow", hold=hold) for hold in (0.7, 0))
    assert len(denoiser.levels) == 20
    assert drift(ours) < drift(plain) / 4


@pytest.mark.parametrize("scale", [1, 15])
@pytest.mark.parametrize("hold", [0.1, 0.3, 0.5, 0.7])
@pytest.mark.parametrize("name", ["euler", "heun", "dpmpp_sde", "dpm_2", "dpm_adaptive", "restart", "euler_churn"])
def test_exactly_the_share_of_steps_that_was_asked_for_is_held(name, hold, scale):
    sigmas, guided, calls = sampling.get_sigmas_karras(30, 0.03, 3.0), MODEL.guided(scale), []

    def watched(model, x, sigmas):
        def spy(x, sigma):
            answer = model(x, sigma)
            changed = (answer - x - calls[-1]["own"]).abs().max() > 1e-3  # the offset cancels out of this
            calls[-1] |= {"level": float(sigma[0]), "held": changed}
            return answer

        return SAMPLERS[name](spy, x, sigmas)

    def denoiser(x, sigma):
        calls.append({"own": guided(x, sigma) - x})
        return x + calls[-1]["own"]

    run(watched, denoiser, sigmas, iterations=0, hold=hold)
    last_held, first_free = sigmas[round(30 * hold) - 1 :][:2] * calls[0]["level"] / sigmas[0]
    assert all(call["held"] for call in calls if call["level"] > 0.999 * last_held)
    assert not any(call["held"] for call in calls if call["level"] < 1.001 * first_free)
    if name.startswith("euler"):
        assert sum(call["held"] for call in calls) == round(30 * hold)


@pytest.mark.parametrize("scale", [1.0, 4.0, 7.5, 15.0])
@pytest.mark.parametrize("model", [MODEL.guided, *(partial(exact.guided_gaussian, spread=s) for s in (0.7, 1.4))])
@pytest.mark.parametrize("name", ["dpmpp_2m", "euler_ancestral"])
def test_under_guidance_the_default_stays_sound_from_4_to_150_steps(name, model, scale):
    for top, steps in ((0.8, 14), (2.0, 14), (14.6, 14), (3.0, 4), (3.0, 150)):
        job = partial(run, name, model(scale), sampling.get_sigmas_karras(steps, 0.03, top))
        # At CFG 15 these models pull hard even in the last steps, which the hold leaves to them.
        assert drift(job()) < drift(job(iterations=0, hold=0)) * (1.1 if scale == 15 else 0.25), (top, steps)


@pytest.mark.parametrize("name", SAMPLERS)
def test_every_sampler_stays_sound_under_the_strongest_guidance(name):
    job = partial(run, name, MODEL.guided(15))
    assert drift(job()) < 0.6 * drift(job(iterations=0, hold=0))


def test_iterations_that_falter_are_undone():
    def faltering(x, sigma):
        estimate = counted(x, sigma)
        return estimate + 1 if len(counted.levels) == 6 else estimate

    counted, sigmas = exact.Counted(exact.wiener), SIGMAS / 3
    four = run("euler", exact.wiener, sigmas, iterations=4, hold=0)
    assert torch.equal(run("euler", faltering, sigmas, iterations=5, hold=0), four)


def test_under_guidance_paper_is_the_papers_algorithm_even_where_that_overshoots():
    model, sigmas = exact.guided_gaussian(2.0, 0.7), sampling.get_sigmas_karras(14, 0.03, 5.0)
    start = REFERENCE + 5.0 * exact.paper_calibration(model, REFERENCE, NOISE, 1, 5.0, 5.0, 10, 0.5)
    paper = SAMPLERS["dpmpp_2m"](model, start, sigmas)
    torch.testing.assert_close(run("dpmpp_2m", model, sigmas, iterations=10, hold=0), paper, atol=1e-3, rtol=0)


@pytest.mark.parametrize("tiling", [False, True])
def test_opposite_borders_meet_only_with_tiling(tiling):
    bright_to_dark = torch.linspace(2, -2, 64).expand(1, 4, 64, 64)
    flat = sample_calibrated(
        SAMPLERS["euler"],
        lambda x, _: 0 * x,
        bright_to_dark,
        0 * bright_to_dark,
        SIGMAS,
        cutoff=0.2,
        hold=1,
        tiling=tiling,
    )
    assert ((flat - bright_to_dark).abs().max() > 1) if tiling else ((flat - bright_to_dark).abs().max() < 0.1)


@pytest.mark.parametrize("scale", [1.0, 4.0, 7.5, 15.0])
@pytest.mark.parametrize("iterations", [1, 3, 10])
def test_under_guidance_no_item_starts_from_a_worse_estimate(scale, iterations):
    def one_step(model, x, sigmas):
        return model(x, sigmas[0].expand(len(x)))

    plain, ours = (run(one_step, MODEL.guided(scale), iterations=n, hold=0) for n in (0, iterations))
    assert (exact.drift(ours, REFERENCE) <= exact.drift(plain, REFERENCE) * 1.001).all()


def test_an_item_does_not_touch_its_neighbours():
    guided = MODEL.guided(15)
    alone = [sample_calibrated(SAMPLERS["euler"], guided, REFERENCE[[i]], NOISE[[i]], SIGMAS) for i in (0, 4)]
    torch.testing.assert_close(run("euler", guided)[[0, 4]], torch.cat(alone), atol=1e-2, rtol=0)


def test_samplers_reach_the_models_attributes_arguments_and_other_sizes():
    def denoiser(x, sigma, strength):
        return strength * exact.wiener(x, sigma)

    def sampler(model, x, sigmas):
        model.written = model.given
        del model.given
        before = model(x[..., ::2, ::2], sigmas[:1], strength=1)
        result = SAMPLERS["euler"](model, x, sigmas, extra_args={"strength": 1})
        assert before.shape == model(x[..., ::2, ::2], sigmas[:1], strength=1).shape == (6, 4, 8, 8)
        return result

    denoiser.given = "schedule"
    torch.testing.assert_close(run(sampler, denoiser), run("euler", exact.wiener))
    assert vars(denoiser) == {"written": "schedule"}


def test_with_no_steps_the_reference_comes_back():
    assert torch.equal(run("euler", sigmas=torch.zeros(1)), REFERENCE)
