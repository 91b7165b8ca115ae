"""A feature's accordion, built from its settings."""

from __future__ import annotations

import json
from typing import Any

import gradio as gr
from modules import infotext_utils, ui_components

from ..setting_types import Feature, Setting
from .infotext import Pasted


def _control(setting: Setting, accordion_id: str) -> Any:
    shared = {
        "label": setting.label,
        "value": setting.default,
        "info": setting.help,
        "elem_id": f"{accordion_id}_{setting.key}",
    }
    if setting.kind is bool:
        return gr.Checkbox(**shared)
    if setting.choices:
        return gr.Radio(list(setting.choices), **shared)
    return gr.Slider(setting.minimum, setting.maximum, step=1 if setting.kind is int else 0.01, **shared)


def build(feature: Feature, tab: str, introduction: str) -> list[Any]:
    """Return the controls in API order. javascript/status.js finds them by their element ids."""
    accordion_id = f"{tab}_{feature.slug}"
    with ui_components.InputAccordion(False, label=feature.title, elem_id=accordion_id) as enabled:
        gr.Markdown(introduction)
        with gr.Row():
            buttons = {name: gr.Button(name, size="sm", min_width=100) for name in feature.presets}
        controls = {s.key: _control(s, accordion_id) for s in feature.settings if not s.advanced}
        if advanced := [setting for setting in feature.settings if setting.advanced]:
            with gr.Accordion("Advanced", open=False):
                controls |= {setting.key: _control(setting, accordion_id) for setting in advanced}

    for name, button in buttons.items():
        preset = feature.presets[name]
        button.do_not_save_to_config = True
        button.click(None, _js=f"() => {json.dumps(list(preset.values()))}", outputs=[controls[key] for key in preset])
    return [enabled, *(controls[setting.key] for setting in feature.settings)]


def paste_fields(feature: Feature, controls: list[Any]) -> list[Any]:
    pairs = zip(feature.controls, controls, strict=True)
    return [infotext_utils.PasteField(control, Pasted(feature.title, setting)) for setting, control in pairs]


def restore_types(feature: Feature, controls: list[Any]) -> None:
    """ui-config.json can turn a default of 1.0 into 1, and the API casts infotext to the default's type."""
    for setting, control in zip(feature.controls, controls, strict=True):
        if setting.kind is float and isinstance(control.value, int):
            control.value = float(control.value)
