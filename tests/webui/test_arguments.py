"""API arguments and infotext, through a host."""

import pytest
import torch

from tests.hosts.client import HIRES, JobFailed

DEFAULTS = "iterations: 1, cutoff: 0.5, hold: 0.7, preview: False, keep: Shapes and colours, schedule: VE"


@pytest.mark.parametrize(
    ("args", "entry"),
    [
        ([True], DEFAULTS),
        ([{"cutoff": 0.5}], DEFAULTS),
        ([True, 1, 0.5, 0.7, False, "shapes only"], DEFAULTS.replace("and colours", "only")),
        (
            ["true", "2", "0.25"],
            "iterations: 2, cutoff: 0.25, hold: 0.7, preview: False, keep: Shapes and colours, schedule: VE",
        ),
        (
            [{"enabled": True, "preset": "Paper"}],
            "iterations: 3, cutoff: 0.5, hold: 0.0, preview: False, keep: Shapes and colours, schedule: VE",
        ),
    ],
)
def test_obvious_arguments_work_and_are_all_recorded(host, args, entry):
    assert host.img2img(args).entry() == entry


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([True, 11], "iterations must be a whole number from 0 to 10"),
        ([{"cutoff": "NaN"}], "cutoff must be a number from 0 to 1"),
        ([{"strength": 1}], "there is no setting 'strength'"),
        (["maybe"], "enabled must be true or false"),
    ],
)
def test_a_bad_setting_fails_the_job_before_any_model_call(host, args, message):
    for job in (lambda: host.img2img(args), lambda: host.txt2img(args, **HIRES)):
        with pytest.raises(JobFailed, match=f"^422.*Noise Calibration: {message}"):
            job()
        assert host.get("nc-probe")["calls"] == []
    assert host.img2img(True).entry() == DEFAULTS


def test_the_infotext_field_reproduces_the_picture(host, plain_or_skip):
    first = host.img2img({"iterations": 2, "cutoff": 0.35, "hold": 0.45})
    plain = plain_or_skip(lambda: host.img2img(infotext=host.img2img().infotext))
    again = host.img2img(infotext=first.infotext)
    assert again.entry() == first.entry()
    torch.testing.assert_close(again.latent, first.latent)
    assert plain.entry() is None


def test_damaged_infotext_falls_back_to_the_defaults(host, plain_or_skip):
    text = plain_or_skip(lambda: host.img2img(infotext=host.img2img().infotext)).infotext
    assert host.img2img(infotext=f'{text}, Noise Calibration: "iterations: many, cutoff: 7, <b>"').entry() == DEFAULTS
