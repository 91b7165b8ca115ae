"""Reading API arguments and infotext."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib_nc.setting_types import ENABLED, SettingError
from lib_nc.settings import CALIBRATION, CUTOFF, FREQPRIOR
from lib_nc.webui import infotext

FEATURES = [CALIBRATION, FREQPRIOR]
WORDS = st.sampled_from(["true", "False", " 0.5 ", "3", "1e999", "nan", "-0", "ddim", "Ideal", "Paper", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.floats(0, 1) | st.text() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
KEYS = st.sampled_from([s.key for feature in FEATURES for s in (*feature.controls, feature.preset)]) | st.text()


def is_valid(setting, value):
    if type(value) is not setting.kind:
        return False
    return value in setting.choices if setting.choices else setting.minimum <= value <= setting.maximum


def paste(feature, entry):
    return {s.key: infotext.Pasted(feature.title, s)({feature.title: entry}) for s in feature.controls}


def any_values(feature):
    def one(s):
        if s.choices or s.kind is bool:
            return st.sampled_from(s.choices or (True, False))
        return (st.integers if s.kind is int else st.floats)(s.minimum, s.maximum).map(s.parse)

    return st.fixed_dictionaries({setting.key: one(setting) for setting in feature.settings})


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.slug)
class TestProperties:
    @settings(max_examples=400)
    @given(first=st.just(True) | JSON | st.dictionaries(KEYS, JSON, max_size=3), rest=st.lists(JSON, max_size=3))
    def test_arguments_give_valid_settings_or_a_clear_error(self, feature, first, rest):
        try:
            values = feature.read([first, *rest])
        except SettingError as error:
            assert str(error).startswith(f"{feature.title}: ")
            assert " must be " in str(error) or "there is no setting" in str(error)
            assert len(str(error)) < 300
        else:
            assert values is None or all(is_valid(setting, values[setting.key]) for setting in feature.settings)

    @settings(max_examples=400)
    @given(entry=st.lists(KEYS | WORDS | st.sampled_from([": ", ", ", "=", '"', "\n"])).map("".join))
    def test_any_infotext_pastes_valid_settings(self, feature, entry):
        values = paste(feature, entry)
        assert all(is_valid(setting, values[setting.key]) for setting in feature.controls)

    @given(data=st.data())
    def test_every_value_survives_infotext(self, feature, data):
        values = data.draw(any_values(feature))
        assert paste(feature, infotext.write(values | {"schedule": "VE"})) == values | {"enabled": True}

    def test_parameters_without_our_entry_only_switch_us_off(self, feature):
        assert paste(feature, None) == {s.key: False if s is ENABLED else None for s in feature.controls}

    def test_presets_are_valid(self, feature):
        for name, preset in feature.presets.items():
            assert feature.read([{"preset": name.upper()}]).items() >= preset.items()


def test_stored_infotext_opens_whole():
    """These are in users' pictures. Add new forms; never change these."""
    entry = "iterations: 2, cutoff: 0.35, hold: 0.45, preview: True, schedule: flow"
    assert list(paste(CALIBRATION, entry).values()) == [True, 2, 0.35, 0.45, True, "Shapes and colours"]
    entry = (
        "passes: 3, cos_theta: 0.7, middle_timestep: 400, filter: Gaussian, spatial_stop: 0.2, temporal_stop: 0.3, "
        "search_steps: 16, solver: DDIM, schedule: VP"
    )
    assert list(paste(FREQPRIOR, entry).values()) == [True, 3, 0.7, 400, "Gaussian", 0.2, 0.3, 16, "DDIM"]


@pytest.mark.parametrize(
    "entry", ["Cutoff=0.3; Iterations = 2.0", "iterations:2,cutoff:.3", '"iterations: 2, cutoff: 0,3, hold: lots']
)
def test_hand_edited_infotext(entry):
    assert list(paste(CALIBRATION, entry).values()) == [True, 2, 0.3, 0.7, False, "Shapes and colours"]


def test_axes_outrank_arguments():
    assert (
        CALIBRATION.read([False, 2], {"cutoff": 1.0000000000000002}).items() >= {"iterations": 2, "cutoff": 1}.items()
    )
    assert CALIBRATION.read([{"enabled": True}], {"enabled": "False", "hold": 0.1}) is None


def test_a_switch_is_no_number():
    with pytest.raises(SettingError, match="cutoff must be a number from 0 to 1, not True"):
        CUTOFF.parse(True)
