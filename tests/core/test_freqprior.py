import math
from itertools import pairwise

import pytest
import torch
from k_diffusion import sampling

from lib_nc import freqprior_noise, refine_noise
from lib_nc.core.solver import karras_levels, sample_partly, timestep_levels
from lib_nc.core.spectrum import video_mask
from tests import exact, video_model
from tests.video_model import MIDDLE, TABLE, TOP

FILTERS = ["Butterworth", "Gaussian", "Ideal"]
VIDEO, PROMPTED = video_model.GaussianVideo(), video_model.PromptedVideo()
NOISE = exact.randn(*VIDEO.shape)


def whole_mask(size, kind, stops=(0.25, 0.25)):
    """The product's mask on the grid of a complex FFT."""
    half = video_mask(size, kind, *stops, torch.device("cpu"), torch.float64)
    return torch.fft.fftn(torch.fft.irfftn(half, s=size)).real


def matrix(linear, size, inputs):
    """The matrices of a linear map, one for each of its `inputs` videos."""
    count = math.prod(size)
    basis = torch.eye(inputs * count, dtype=torch.float64).view(-1, inputs, *size)
    return torch.stack([linear(*videos).flatten() for videos in basis], 1).split(count, 1)


def slides(mask, cos, noise, eta1, eta2, y1, y2):
    """The noise refinement as the authors' slides give it."""
    sin, halves = math.sqrt(1 - cos**2), []
    for eta, y in ((eta1, y1), (eta2, y2)):
        x = (cos * noise + sin * eta) / math.sqrt(1 + cos**2)
        halves.append(torch.fft.ifftn(mask * torch.fft.fftn(x) + (1 - mask**2).clamp(min=0).sqrt() * torch.fft.fftn(y)))
    return (halves[0].real + halves[0].imag + halves[1].real - halves[1].imag) / math.sqrt(2)


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("size", [(4, 4, 4), (3, 5, 3), (5, 2, 6), (1, 3, 4)])
def test_the_short_form_has_the_slides_covariance_and_is_exactly_white(size, kind, monkeypatch):
    def ours(noise, fresh):
        monkeypatch.setattr(torch, "randn", lambda *_, **__: fresh[:, None])
        settings = {"filter": kind, "spatial_stop": 0.7, "temporal_stop": 0.6}
        return refine_noise(noise[:, None], generator=exact.seeded(0), **settings)

    kept, fresh = matrix(ours, size, 2)
    literal_kept, *literal_fresh = matrix(lambda *v: slides(whole_mask(size, kind, (0.7, 0.6)), 0.8, *v), size, 5)
    torch.testing.assert_close(kept, literal_kept)
    torch.testing.assert_close(fresh @ fresh.T, sum(part @ part.T for part in literal_fresh))
    torch.testing.assert_close(kept @ kept.T + fresh @ fresh.T, torch.eye(len(kept), dtype=torch.float64))


@pytest.mark.parametrize(
    ("side", "freeinit"), [(20, (3.8230, 8.5878)), (30, (5.7001, 12.8817)), (40, (7.6026, 17.1756))]
)
def test_the_papers_covariance_table(side, freeinit, monkeypatch):
    size = (16, side, side)
    point = torch.zeros(16, 1, side, side, dtype=torch.float64)
    point[0, 0, 0, 0] = 1
    for kind, expected in zip(FILTERS, freeinit, strict=False):
        mask = whole_mask(size, kind)
        assert (2 * mask * (1 - mask)).norm() == pytest.approx(expected, abs=1e-4)
        variance = 0  # a filter's covariance has the power of its response to one point as its eigenvalues
        for noise, fresh in ((point, 0 * point), (0 * point, point)):
            monkeypatch.setattr(torch, "randn", lambda *_, fresh=fresh, **__: fresh)
            variance += torch.fft.fftn(refine_noise(noise, generator=exact.seeded(0), filter=kind)).abs() ** 2
        assert (1 - variance).norm() < 1e-12


def test_the_ideal_mask_ends_at_each_stop_frequency():
    mask = whole_mask((16, 16, 16), "Ideal", (0.5, 0.25)).round()
    assert (mask[:4, 0, 0].tolist(), mask[0, 3:6, 0].tolist()) == ([1, 1, 1, 0], [1, 1, 0])


def test_partial_sampling_lands_on_the_middle_noise_level():
    levels = timestep_levels(TOP, MIDDLE, 64, TABLE)
    start, truth = (video_model.filtered(NOISE, (VIDEO.power + sigma**2).sqrt()) for sigma in (TOP, MIDDLE))
    assert (sample_partly(VIDEO, start, levels) - truth).norm() < 0.02 * truth.norm()
    torch.testing.assert_close(sample_partly(lambda x, _: 0 * x, TOP * NOISE, levels), MIDDLE * NOISE)


def test_the_paper_form_equals_the_method_written_out():
    generator, prior = exact.seeded(3), NOISE
    levels = TABLE[torch.linspace(999, 321, 17).round().long()]
    signal = (1 + MIDDLE**2) / (1 + TOP**2)
    for _ in range(2):
        middle = exact.ddim(exact.on_schedule(VIDEO, "VP"), prior, levels)
        prior = refine_noise(signal**0.5 * middle + (1 - signal) ** 0.5 * NOISE, generator=generator)
    paper = {"search_steps": 16, "solver": "DDIM", "model_sigmas": TABLE}
    ours = freqprior_noise(VIDEO, NOISE, TOP, MIDDLE, generator=exact.seeded(3), **paper)
    torch.testing.assert_close(ours, prior, atol=1e-4, rtol=0)


@pytest.mark.parametrize("steps", [1, 2, 3, 9])
def test_the_fast_solver_is_k_diffusions_dpmpp_2m_karras(steps):
    model, sigmas = PROMPTED.guided(0, 7.5), sampling.get_sigmas_karras(steps + 1, MIDDLE, TOP)[:-1]
    ours = sample_partly(model, TOP * NOISE, karras_levels(TOP, MIDDLE, steps), multistep=True)
    torch.testing.assert_close(ours, sampling.sample_dpmpp_2m(model, TOP * NOISE, sigmas), atol=0.01, rtol=0)


def levels(middle=MIDDLE, **search):
    counted = exact.Counted(VIDEO)
    freqprior_noise(counted, NOISE, TOP, middle, generator=exact.seeded(0), **search)
    return counted.levels


@pytest.mark.parametrize(
    ("search", "shares"),
    [({}, [3, 3]), ({"passes": 1}, [3]), ({"search_steps": 4}, [4, 4])],
)
def test_each_pass_drafts_from_the_top(search, shares):
    assert [level == TOP for level in levels(**search)] == [step == 0 for share in shares for step in range(share)]


@pytest.mark.parametrize("middle", [0.03, MIDDLE, 0.994 * TOP])
@pytest.mark.parametrize("steps", [1, 2, 3, 100])
def test_levels_fall_within_their_range_at_any_setting(steps, middle):
    asked = levels(middle, passes=1, search_steps=steps)
    assert len(asked) == steps
    assert all(higher > lower for higher, lower in pairwise([*asked, middle]))


def test_without_guidance_six_calls_find_the_papers_draft():
    paper = video_model.model_part(VIDEO, NOISE, search_steps=16, solver="DDIM")
    assert (video_model.model_part(VIDEO, NOISE) - paper).norm() < 0.03 * paper.norm()


def powers(start, sampler):
    torch.manual_seed(0)
    videos = (video_model.generate(VIDEO, VIDEO.shape, video_model.STARTS[start], seed, sampler) for seed in range(6))
    return torch.stack([VIDEO.power_over_truth(video) for video in videos]).mean(0).tolist()


@pytest.mark.parametrize("sampler", [sampling.sample_euler, sampling.sample_euler_ancestral])
def test_it_restores_the_low_band_as_the_paper_does_and_leaves_fine_detail(sampler):
    plain, paper, ours = (powers(start, sampler) for start in ("Plain", "Paper", "Standard"))
    assert 2 * plain[0] < ours[0] < 1
    assert ours[0] == pytest.approx(paper[0], rel=0.1)
    assert ours[1] == pytest.approx(plain[1], rel=0.03)


def test_under_guidance_its_videos_are_like_the_papers():
    def measured(name):
        model, start = PROMPTED.guided(0, 7.5), video_model.STARTS[name]
        videos = torch.stack([video_model.generate(model, PROMPTED.shape, start, seed) for seed in range(6)])
        return video_model.measures(videos, PROMPTED.scenes[0]).mean(0)

    plain, paper, ours = map(measured, ("Plain", "Paper", "Standard"))
    torch.testing.assert_close(ours, paper, rtol=0.07, atol=0)
    assert ((ours - paper).abs() < (plain - paper).abs() / 3).all()


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("good_calls", [0, 1, 5])
def test_a_broken_estimate_is_an_error(good_calls, value):
    def model(x, sigma):
        estimate = counted(x, sigma)
        return estimate if len(counted.levels) <= good_calls else torch.full_like(x, value)

    counted = exact.Counted(VIDEO)
    with pytest.raises(FloatingPointError, match="NaN or infinity"):
        freqprior_noise(model, NOISE, TOP, MIDDLE, generator=exact.seeded(0))


def test_only_the_given_generator_is_used():
    state = torch.get_rng_state()
    first, again, other = (freqprior_noise(VIDEO, NOISE, TOP, MIDDLE, generator=exact.seeded(s)) for s in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma_mid": 30.0}, "sigma_mid must lie between"),
        ({"sigma_max": math.inf}, "finite sigma_max"),
        ({"noise": NOISE[0]}, "frames, channels, height, width"),
        ({"spatial_stop": 0}, "spatial_stop must be a number from 0.01 to 1"),
        ({"solver": "DDIM"}, "needs model_sigmas"),
    ],
)
def test_bad_arguments_are_named(change, message):
    given = {"denoiser": VIDEO, "noise": NOISE, "sigma_max": TOP, "sigma_mid": MIDDLE, "generator": exact.seeded(1)}
    with pytest.raises(ValueError, match=message):
        freqprior_noise(**given | change)
