import math
from itertools import pairwise

import pytest
import torch

from lib_nc import freqprior_noise
from lib_nc.core.fast_search import FastSearch
from tests import exact, video_model
from tests.video_model import MIDDLE, TOP

VIDEO = video_model.GaussianVideo()
NOISE = exact.randn(*VIDEO.shape)


def error(model, passes=2, solver="DDIM", **search):
    """Against a search of 16 steps a pass."""
    quick = video_model.model_part(model, NOISE, passes=passes, **search)
    thorough = video_model.model_part(model, NOISE, passes=passes, search_steps=16, solver=solver)
    return (quick - thorough).norm() / thorough.norm()


def levels(model, middle=MIDDLE, **search):
    counted = exact.Counted(model)
    freqprior_noise(counted, NOISE, TOP, middle, generator=exact.seeded(0), **search)
    return counted.levels


@pytest.mark.parametrize(("steps", "bound"), [(4, 0.06), (16, 0.06), (100, 0.01)])
def test_a_draft_lands_on_the_middle_noise_level(steps, bound):
    start, truth = (video_model.filtered(NOISE, (VIDEO.power + sigma**2).sqrt()) for sigma in (TOP, MIDDLE))
    assert (FastSearch(TOP, MIDDLE, steps, 1).draft(VIDEO, start) - truth).norm() < bound * truth.norm()


@pytest.mark.parametrize("steps", [1, 2, 4, 9])
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_constant_estimate_is_followed_exactly(value, steps):
    draft = FastSearch(TOP, MIDDLE, steps, 1).draft(lambda x, _: torch.full_like(x, value), value + TOP * NOISE)
    torch.testing.assert_close(draft, value + MIDDLE * NOISE)


@pytest.mark.parametrize("solver", ["Fast", "DDIM"])
@pytest.mark.parametrize("passes", [1, 2, 3])
@pytest.mark.parametrize("peak", [50, 500, 20_000])
def test_four_calls_a_pass_come_within_three_percent_of_sixteen(peak, passes, solver):
    assert error(video_model.GaussianVideo(peak=peak), passes, solver) < 0.03


@pytest.mark.parametrize("scale", [1, 3, 7.5, 12])
def test_under_guidance_they_come_within_ten_percent(scale):
    assert error(exact.Mixture().guided(scale)) < 0.1


@pytest.mark.parametrize("steps", [8, 12, 16])
def test_more_steps_reach_the_papers_search(steps):
    assert error(exact.Mixture().guided(7.5), search_steps=steps) < 0.02


def test_the_default_takes_eight_calls():
    assert len(levels(VIDEO)) == 8


def test_guidance_that_fades_draws_the_calls_toward_the_start():
    unguided, guided = (levels(exact.Mixture().guided(scale)) for scale in (1, 12))
    assert guided[:2] == unguided[:2]
    assert guided[2] > unguided[2] and guided[4] > unguided[4]


@pytest.mark.parametrize(
    ("passes", "steps", "shares"), [(1, 4, [4]), (2, 4, [3, 5]), (3, 3, [2, 2, 5]), (2, 2, [2, 2])]
)
def test_the_last_draft_gets_a_step_from_each_earlier_one(passes, steps, shares):
    starts = [level == TOP for level in levels(VIDEO, passes=passes, search_steps=steps)]
    assert starts == [step == 0 for share in shares for step in range(share)]


@pytest.mark.parametrize("middle", [0.03, MIDDLE, 0.994 * TOP])
@pytest.mark.parametrize("steps", [1, 2, 3, 15, 17, 100])
@pytest.mark.parametrize("scale", [1, 30])
def test_levels_fall_within_their_range_at_any_setting(scale, steps, middle):
    asked = levels(exact.Mixture().guided(scale), middle, passes=1, search_steps=steps)
    assert len(asked) == steps
    assert all(higher > lower for higher, lower in pairwise([*asked, middle]))


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("good_calls", [0, 1, 7])
def test_a_broken_estimate_is_an_error(good_calls, value):
    def model(x, sigma):
        estimate = counted(x, sigma)
        return estimate if len(counted.levels) <= good_calls else torch.full_like(x, value)

    counted = exact.Counted(VIDEO)
    with pytest.raises(FloatingPointError, match="NaN or infinity"):
        freqprior_noise(model, NOISE, TOP, MIDDLE, generator=exact.seeded(0))
