"""Other extensions change what they are handed, and call us with arguments of their own making."""

import pytest
import torch

from tests.hosts.client import animatediff

SCALER = {"Level scaler": 0.9}


def levels(result):
    return [call["level"] for call in result.calls]


def test_a_level_scaled_in_place_is_scaled_once_for_each_call(host):
    host.need("Level scaler")
    plain, ours = (host.img2img(nc, scripts=SCALER) for nc in (None, {"iterations": 3}))
    assert levels(ours) == levels(plain)[:1] * 3 + levels(plain)


def test_a_level_scaled_in_place_does_not_move_freqpriors_search(video_host):
    video_host.need("Level scaler")
    alone, scaled = (video_host.txt2img(prior=True, scripts=animatediff(4) | more) for more in ({}, SCALER))
    assert levels(scaled) == pytest.approx([0.9 * level for level in levels(alone)])


def test_placeholders_for_our_arguments_leave_us_off(host):
    plain, result = host.img2img(), host.img2img([None] * 5)
    assert torch.equal(result.latent, plain.latent)
    assert (result.infotext, result.status) == (plain.infotext, "")
