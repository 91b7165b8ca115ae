"""What a setting is: its declaration, and how a typed or stored value is read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Values = dict[str, Any]

_SWITCH_WORDS = {
    **dict.fromkeys(("true", "1", "on", "yes"), True),
    **dict.fromkeys(("false", "0", "off", "no"), False),
}


class SettingError(ValueError):
    """A value that a setting cannot take. The message names the setting and what it accepts."""


@dataclass(frozen=True)
class Setting:
    """One control. Its default's type makes it a switch, a whole number, a fraction, a choice or a text."""

    key: str
    label: str
    default: Any
    help: str = ""
    minimum: float = 0
    maximum: float = 1
    choices: tuple[str, ...] = ()
    advanced: bool = False

    @property
    def kind(self) -> type:
        return type(self.default)

    @property
    def accepts(self) -> str:
        if self.kind is bool:
            return "true or false"
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.kind is str:
            return "a text"
        return f"a {'whole ' if self.kind is int else ''}number from {self.minimum:g} to {self.maximum:g}"

    def parse(self, value: object) -> Any:
        """Return the clean form of `value`, or raise SettingError."""
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if self.kind in (int, float):
                return self._number(value)
            if isinstance(value, str) and self.kind is str and not self.choices:
                return value
            words = _SWITCH_WORDS if self.kind is bool else {choice.lower(): choice for choice in self.choices}
            return words[str(value).strip().lower()]
        raise SettingError(f"{self.key} must be {self.accepts}, not {value!r:.40}")

    def _number(self, value: Any) -> float:
        # Rounding turns the 1.0000000000000002 of an X/Y/Z range into 1, and adding zero turns -0.0 into 0.0.
        number = math.nan if isinstance(value, bool) else round(float(value), 9) + 0.0
        if not self.minimum <= number <= self.maximum or self.kind(number) != number:
            raise ValueError(number)
        return self.kind(number)


ENABLED = Setting("enabled", "Enabled", False)


@dataclass(frozen=True)
class Feature:
    """A script: its title (also its infotext key), its settings in API order, and its presets."""

    title: str
    settings: tuple[Setting, ...]
    presets: Mapping[str, Values]
    pictures: tuple[Setting, ...] = ()
    """Arguments after the settings, which are passed on as they are if given, and never stored."""

    @property
    def slug(self) -> str:
        return self.title.lower().replace(" ", "_")

    @property
    def controls(self) -> tuple[Setting, ...]:
        return (ENABLED, *self.settings)

    @property
    def preset(self) -> Setting:
        """The choice of preset. It only stands for other settings, so it is never stored."""
        return Setting("preset", "Preset", next(iter(self.presets)), choices=tuple(self.presets))

    @property
    def choosable(self) -> tuple[Setting, ...]:
        return (*self.controls, self.preset) if self.presets else self.controls

    def read(self, args: Sequence[Any], overrides: Mapping[str, Any] | None = None) -> Values | None:
        """Turn script arguments (positional, or one partial dict first) into settings; None means off."""
        inputs = (*self.controls, *self.pictures)
        given = {setting.key: arg for setting, arg in zip(inputs, args, strict=False) if arg is not None}
        layers = [args[0]] if args and isinstance(args[0], Mapping) else []
        if overrides:
            layers.append(overrides)
        # Naming a setting asks for the feature, unless the same request switches it off.
        named = [{ENABLED.key: True, **{k: v for k, v in layer.items() if v is not None}} for layer in layers]
        try:
            if not ENABLED.parse((named[-1] if named else given).get(ENABLED.key, False)):
                return None
            for layer in named:
                given.update(self._expand(layer))
            values = {setting.key: setting.parse(given.get(setting.key, setting.default)) for setting in self.settings}
            return values | {each.key: given[each.key] for each in self.pictures if given.get(each.key)}
        except SettingError as error:
            raise SettingError(f"{self.title}: {error}") from None

    def _expand(self, layer: Mapping[str, Any]) -> Values:
        known = [setting.key for setting in (*self.choosable, *self.pictures)]
        for key in layer:
            if key not in known:
                raise SettingError(f"there is no setting {key!r:.40}; the settings are {', '.join(known)}")
        preset = self.presets[self.preset.parse(layer["preset"])] if "preset" in layer else {}
        return {**preset, **layer}
