import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lib_nc import calibrate_noise
from tests import exact

MODEL = exact.Mixture()
REFERENCE, NOISE = MODEL.sample(6), exact.randn(6, 4, 16, 16, seed=5)


def mismatch(denoiser, noise, sigma, reference=REFERENCE):
    return exact.drift(denoiser(reference + sigma * noise, torch.full((len(noise),), sigma)), reference)


@pytest.mark.parametrize("iterations", [0, 1, 3, 10])
@pytest.mark.parametrize(("schedule", "sigma"), [("VE", 0.5), ("VE", 3.0), ("VP", 0.5), ("VP", 3.0), ("flow", 0.6)])
def test_it_equals_the_papers_algorithm(schedule, sigma, iterations):
    denoiser = exact.Counted(exact.on_schedule(MODEL, schedule))
    ours = calibrate_noise(denoiser, REFERENCE, NOISE, sigma, iterations=iterations, cutoff=0.4, schedule=schedule)
    assert denoiser.levels == pytest.approx([sigma] * iterations)
    paper = exact.paper_calibration(denoiser, REFERENCE, NOISE, *exact.weights(schedule, sigma), sigma, iterations, 0.4)
    torch.testing.assert_close(ours, paper, atol=1e-4, rtol=0)


def test_the_defaults_are_the_papers():
    paper = exact.paper_calibration(MODEL, REFERENCE, NOISE, 1, 2.0, 2.0, 3, 0.5)
    torch.testing.assert_close(calibrate_noise(MODEL, REFERENCE, NOISE, torch.tensor(2.0)), paper, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("schedule", "level"), [("VP", 3.0), ("flow", 0.75)])
def test_schedules_agree_where_they_describe_one_model(schedule, level):
    other = calibrate_noise(exact.on_schedule(MODEL, schedule), REFERENCE, NOISE, level, schedule=schedule)
    torch.testing.assert_close(other, calibrate_noise(MODEL, REFERENCE, NOISE, 3.0), atol=1e-4, rtol=0)


@pytest.mark.parametrize("sigma", [0.5, 1.5, 5.0])
def test_calibrated_noise_stays_near_standard_normal(sigma):
    noise = calibrate_noise(MODEL, MODEL.sample(48), exact.randn(48, 4, 16, 16), sigma)
    assert abs(noise.mean()) < 0.03
    assert noise.std() == pytest.approx(1, abs=0.08)
    assert (noise**4).mean() / noise.var() ** 2 == pytest.approx(3, abs=0.1)


@given(
    leading=st.lists(st.integers(1, 3), max_size=3),
    size=st.tuples(st.integers(1, 19), st.integers(1, 19)),
    dtype=st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.float64]),
    cutoff=st.sampled_from([0, 0.13, 0.51, 0.97]),
)
def test_only_the_low_band_changes_at_any_shape_and_dtype(leading, size, dtype, cutoff):
    reference, noise = (exact.randn(*leading, *size, seed=seed).to(dtype) for seed in (1, 2))
    untouched = reference.clone(), noise.clone()

    def denoiser(x, sigma):
        assert (x.dtype, sigma.shape) == (dtype, x.shape[:1])
        return x / 2

    result = calibrate_noise(denoiser, reference, noise, 1.0, iterations=1, cutoff=cutoff)
    assert (result.shape, result.dtype) == (noise.shape, dtype)
    assert torch.equal(reference, untouched[0]) and torch.equal(noise, untouched[1])
    expected = noise.float() + exact.low(reference.float() - noise.float(), cutoff) / 2
    torch.testing.assert_close(result.float(), expected, atol=max(8 * torch.finfo(dtype).eps, 1e-5), rtol=0)


def test_each_item_may_have_its_own_sigma():
    together = calibrate_noise(MODEL, REFERENCE[:2], NOISE[:2], torch.tensor([1.0, 3.0]))
    torch.testing.assert_close(together[1:], calibrate_noise(MODEL, REFERENCE[1:2], NOISE[1:2], 3.0))


@pytest.mark.parametrize(("schedule", "sigma"), [("VE", 0.0), ("flow", 1.0)])
def test_no_noise_or_no_signal_leaves_the_noise_alone(schedule, sigma):
    assert torch.equal(calibrate_noise(lambda x, _: x / 2, REFERENCE, NOISE, sigma, schedule=schedule), NOISE)


def test_a_diverging_item_is_guarded_while_its_neighbour_follows_the_paper():
    def denoiser(x, sigma):
        return x * torch.tensor([0.6, 2.8]).view(2, 1, 1, 1)

    pair = REFERENCE[:2], NOISE[:2]
    ours, paper = calibrate_noise(denoiser, *pair, 1.0), exact.paper_calibration(denoiser, *pair, 1, 1.0, 1.0, 3, 0.5)
    torch.testing.assert_close(ours[0], paper[0], atol=1e-4, rtol=0)
    before, after, unguarded = (mismatch(denoiser, noise, 1.0, pair[0])[1] for noise in (pair[1], ours, paper))
    assert after < before < unguarded


def test_nothing_changes_outside_a_mask():
    mask = torch.zeros(16, 16)
    mask[:, 8:] = 1
    result = calibrate_noise(MODEL, REFERENCE, NOISE, 2.0, mask=mask)
    assert torch.equal(result[..., :8], NOISE[..., :8])
    assert (mismatch(MODEL, result, 2.0) < mismatch(MODEL, NOISE, 2.0)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"iterations": -1}, "iterations must be a whole number from 0 to 10"),
        ({"cutoff": float("nan")}, "cutoff must be a number from 0 to 1"),
        ({"schedule": "cosine"}, "schedule must be one of VE, VP, flow"),
        ({"noise": NOISE[:1]}, "must share one shape"),
        ({"sigma": -1.0}, "sigma must be"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        calibrate_noise(**{"denoiser": MODEL, "reference": REFERENCE, "noise": NOISE, "sigma": 1.0} | change)


def test_nan_from_the_model_is_an_error():
    with pytest.raises(FloatingPointError, match="NaN"):
        calibrate_noise(lambda x, _: x * torch.nan, REFERENCE, NOISE, 1.0)
