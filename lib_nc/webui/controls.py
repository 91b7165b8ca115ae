"""A feature's accordion, built from its settings."""

from __future__ import annotations

import json
from html import escape
from typing import Any

import gradio as gr
from modules import infotext_utils, ui_components

from ..setting_types import Feature, Setting
from ..settings import KEEP_MASK, PREVIEW
from .infotext import Pasted

LONGEST_SLIDER = 1000
CANVAS_HEIGHT = 400
SEND_BUTTONS = ("txt2img_send_to_img2img", "txt2img_send_to_inpaint")
# The page builds txt2img first. These are its buttons and our controls in it, by element id, for img2img to connect.
_earlier: dict[str, Any] = {}


def remember_send_button(component: Any, **_options: Any) -> None:
    if component.elem_id in SEND_BUTTONS:
        _earlier[component.elem_id] = component


def control(setting: Setting, group_id: str) -> Any:
    shared = {"label": setting.label, "value": setting.default, "elem_id": f"{group_id}_{setting.key}"}
    if setting.kind is bool:
        return gr.Checkbox(**shared)  # Gradio would put its help above it, where that seems to be another control's
    if setting.choices:
        return gr.Radio(list(setting.choices), info=setting.help, **shared)
    if setting.kind is str:
        return gr.Textbox(info=setting.help, max_lines=1, **shared)
    if setting.maximum > LONGEST_SLIDER:
        return gr.Number(info=setting.help, **shared)
    step = 1 if setting.kind is int else 0.01
    return gr.Slider(setting.minimum, setting.maximum, step=step, info=setting.help, **shared)


def _introduction(feature: Feature, text: str, missing: str) -> None:
    """It also hands the page's script the presets."""
    data = f'data-presets="{escape(json.dumps(feature.presets))}" data-missing="{escape(missing)}"'
    gr.HTML(f"<p {data}>{escape(text)}</p>" + (f"<p><b>{escape(missing)}.</b></p>" if missing else ""))


def _keep_mask(accordion_id: str) -> list[Any]:
    """The host's own canvas: Gradio 3 has one, and the hosts on Gradio 4 bring theirs."""
    with gr.Accordion(KEEP_MASK.label, open=False, elem_id=f"{accordion_id}_{KEEP_MASK.key}"):
        gr.HTML(f"<p>{escape(KEEP_MASK.help)}</p>")
        if gr.__version__.startswith("3."):
            brush = {"tool": "sketch", "brush_color": "#ffffff", "image_mode": "RGBA"}
            return [gr.Image(label=KEEP_MASK.label, show_label=False, type="pil", height=CANVAS_HEIGHT, **brush)]
        from modules_forge.forge_canvas.canvas import ForgeCanvas

        canvas = ForgeCanvas(
            height=CANVAS_HEIGHT, scribble_color="#ffffff", scribble_color_fixed=True, scribble_width=20
        )
        return [canvas.background, canvas.foreground]


def _connect_send_to(feature: Feature, controls: list[Any]) -> None:
    """The host's own way would also copy from an accordion that is off."""
    count, sources = len(controls), _earlier[f"txt2img_{feature.slug}"]
    choose = f"(...values) => values[0] ? values.slice(0, {count}) : values.slice({count}, {2 * count})"
    for button in filter(None, map(_earlier.get, SEND_BUTTONS)):
        button.click(None, _js=choose, inputs=[*sources, *controls], outputs=controls)


def build(feature: Feature, tab: str, introduction: str, missing: str) -> list[Any]:
    """Return the controls in API order. The scripts in javascript/ find them by their element ids."""
    accordion_id = f"{tab}_{feature.slug}"
    basic = sorted((s for s in feature.settings if not s.advanced), key=lambda s: not s.choices)  # choices first
    with ui_components.InputAccordion(False, label=feature.title, elem_id=accordion_id) as enabled:
        _introduction(feature, introduction, missing)
        with gr.Row(elem_id=f"{accordion_id}_presets", elem_classes="nc-presets"):
            buttons = {name: gr.Button(name, size="sm", min_width=0) for name in feature.presets}
        controls = {s.key: control(s, accordion_id) for s in basic}
        if PREVIEW in feature.settings:
            gr.HTML(f'<figure class="nc-preview" hidden><canvas></canvas><p>{escape(PREVIEW.help)}</p></figure>')
        canvas = _keep_mask(accordion_id) if feature.pictures else []
        with gr.Accordion("Advanced", open=False, elem_id=f"{accordion_id}_advanced"):
            controls |= {s.key: control(s, accordion_id) for s in feature.settings if s.advanced}

    for name, button in buttons.items():
        preset = feature.presets[name]
        button.do_not_save_to_config = True
        button.click(None, _js=f"() => {json.dumps(list(preset.values()))}", outputs=[controls[key] for key in preset])
    for each in controls.values():  # pasting and presets set a control without any event in the page
        each.change(None, _js="() => { document.dispatchEvent(new Event('nc-change')); }")
    inputs = _earlier[accordion_id] = [enabled, *(controls[setting.key] for setting in feature.settings)]
    if tab == "img2img":
        _connect_send_to(feature, inputs)
    return [*inputs, *canvas]


def paste_fields(feature: Feature, controls: list[Any]) -> list[Any]:
    pairs = zip(feature.controls, controls, strict=False)
    return [infotext_utils.PasteField(control, Pasted(feature.title, setting)) for setting, control in pairs]


def restore_types(feature: Feature, controls: list[Any]) -> None:
    """ui-config.json can turn a default of 1.0 into 1, and the API casts infotext to the default's type."""
    for setting, control in zip(feature.controls, controls, strict=False):
        if setting.kind is float and isinstance(control.value, int):
            control.value = float(control.value)
