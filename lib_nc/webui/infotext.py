"""Our entry in a picture's parameters: `name: value, name: value`, under the feature's title."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..setting_types import ENABLED, Setting, SettingError, Values

# A comma between digits is a decimal comma typed by hand.
_PAIR = re.compile(r"\b(\w+)\s*[:=]\s*((?:[^,;]|(?<=\d),(?=\d))*)")


def write(values: Values) -> str:
    return ", ".join(f"{key}: {value}" for key, value in values.items())


@dataclass(frozen=True)
class Pasted:
    """Reads one setting from pasted parameters."""

    title: str
    setting: Setting

    def __call__(self, params: Mapping[str, Any]) -> Any:
        """Return the setting's value, its default if that is damaged, or None to leave the control alone."""
        entry = params.get(self.title)
        if entry is None:
            return False if self.setting is ENABLED else None
        pairs = {key.lower(): value.strip('"\\ ').replace(",", ".") for key, value in _PAIR.findall(str(entry))}
        switch = self.setting is ENABLED
        try:
            return self.setting.parse(pairs.get(self.setting.key, entry if switch else None))
        except SettingError:
            return switch or self.setting.default
