import json

import pytest

from lib_nc.setting_types import ENABLED
from lib_nc.settings import CALIBRATION, FREQPRIOR
from tests.conftest import ROOT
from tests.hosts.client import PRIOR, animatediff


@pytest.fixture
def start_with(request, host):
    if request.config.getoption("--webui"):
        pytest.skip("a real WebUI reads ui-config.json only when it starts")
    yield lambda **saved: host.post("stand-in/ui-config", saved)
    host.post("stand-in/ui-config", {})


def test_a_default_saved_as_a_whole_number_does_not_truncate_infotext(host, start_with):
    first = host.img2img({"cutoff": 0.35, "hold": 0.45})
    start_with(img2img_noise_calibration_cutoff=1, img2img_noise_calibration_hold=0)
    assert "cutoff: 0.35, hold: 0.45," in host.img2img(infotext=first.infotext).entry()


def test_the_same_holds_for_freqprior(video_host, start_with):
    first = video_host.txt2img(prior={"cos_theta": 0.6}, scripts=animatediff(4))
    start_with(txt2img_freqprior_cos_theta=1)
    assert "cos_theta: 0.6," in video_host.txt2img(infotext=first.infotext, scripts=animatediff(4)).entry(PRIOR)


def test_every_default_that_the_first_format_saved_still_has_its_control():
    """The hosts key them by the script's file and the control's label."""
    saved = json.loads((ROOT / "tests/fixtures/ui-config-1.json").read_text())
    features = {"noise_calibration.py": CALIBRATION, "freqprior.py": FREQPRIOR}
    for key, value in saved.items():
        _, file, _, label, field = key.split("/")
        assert (ROOT / "scripts" / file).exists()
        settings = {features[file].title: ENABLED} | {setting.label: setting for setting in features[file].settings}
        if field == "value":
            assert settings[label].parse(value) == value
        elif field in ("minimum", "maximum"):
            assert getattr(settings[label], field) == value
