"""X/Y/Z plot axes: on/off, the presets and each setting."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from modules import scripts

from ..setting_types import Feature, Setting, Values


def overrides(p: Any, feature: Feature) -> Values:
    """What the axes have set for this cell."""
    return getattr(p, f"_{feature.slug}_axes", {})


def override(p: Any, feature: Feature, setting: Setting, value: object) -> None:
    # Cells are shallow copies of one job, so each needs a dict of its own.
    setattr(p, f"_{feature.slug}_axes", {**overrides(p, feature), setting.key: value})


def _apply(feature: Feature, setting: Setting, p: Any, value: object, _all_values: object) -> None:
    override(p, feature, setting, value)


def _confirm(feature: Feature, setting: Setting, _p: Any, values: list[object]) -> None:
    for value in values:
        feature.read((), {setting.key: value})


def register(feature: Feature, txt2img_only: bool) -> None:
    for entry in scripts.scripts_data:
        if Path(entry.path).name != "xyz_grid.py":
            continue
        grid = entry.module
        taken = {axis.label for axis in grid.axis_options}
        for setting in feature.choosable:
            choices = ("True", "False") if setting.kind is bool else setting.choices
            axis = (grid.AxisOptionTxt2Img if txt2img_only else grid.AxisOption)(
                f"[{feature.title}] {setting.label}",
                str if choices else setting.kind,
                partial(_apply, feature, setting),
                confirm=partial(_confirm, feature, setting),
                choices=partial(list, choices) if choices else None,
            )
            if axis.label not in taken:
                grid.axis_options.append(axis)
