"""The script's controls, and how a job or its refusal gets back to the user."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import gradio as gr
from modules import infotext_utils, processing, scripts, shared

from ...setting_types import SettingError, Values
from ...settings import CALIBRATED_VIDEO, END, FOLDER_RATE, SPACING, START, VIDEO
from .. import controls, hook
from ..infotext import Pasted

if TYPE_CHECKING:
    from ...video import Clip

TITLE, GROUP = CALIBRATED_VIDEO.title, f"img2img_{CALIBRATED_VIDEO.slug}"
INTRODUCTION = (
    "Runs img2img on a whole clip, with this tab's prompt and settings and with Noise Calibration, ticked or not. "
    "It needs no picture above."
)
NEEDS_AV = "it needs the package av, 17.1 or later"
PIP = 'pip install "av>=17.1" with the WebUI\'s own Python'
_dropped: set[str] = set()


def _open(path: str, folder_rate: float) -> Clip:
    """Raises a ValueError of one line."""
    try:
        from ...video import open_clip
    except ImportError as error:
        # A start installs only a missing av. Some hosts bring an older one of their own.
        missing = isinstance(error, ModuleNotFoundError)
        remedy = f"Restart the WebUI while it is online, or run {PIP}" if missing else f"Run {PIP}, and restart it"
        raise SettingError(f"{NEEDS_AV}. {remedy} ({error})") from error
    if path and shared.cmd_opts.hide_ui_dir_config and path not in _dropped:
        raise SettingError("this WebUI runs with --hide-ui-dir-config, so it opens no paths. Drop the clip in the page")
    return open_clip(path, folder_rate=folder_rate)


def _accept(file: Any) -> str:
    _dropped.add(file.name)
    return file.name


def _describe(path: str, folder_rate: float) -> str:
    """javascript/clip.js adds the size that will come out, which follows the tab's sliders."""
    if not path.strip():
        return ""
    try:
        clip = _open(path, folder_rate)
    except ValueError as error:
        return f"<p><b>This cannot be used: {escape(str(error))}.</b></p>"
    facts = f"{clip.frames} frames of {clip.width}×{clip.height}, {clip.duration:.1f} s."
    return f'<p>{facts} <b data-aspect="{clip.width / clip.height}"></b></p>'


def _read(args: tuple[Any, ...]) -> Values:
    """After a dict, the API fills the other places with later scripts' arguments."""
    return CALIBRATED_VIDEO.read([args[0]] if isinstance(args[0], Mapping) else [True, *args], {"enabled": True}) or {}


class ClipScript(scripts.Script):
    def title(self) -> str:
        return TITLE

    def show(self, is_img2img: bool) -> bool:
        return is_img2img

    def ui(self, is_img2img: bool) -> list[Any]:
        gr.HTML(f"<p>{INTRODUCTION}</p>")
        drop = gr.File(label="Drop a clip", elem_id=f"{GROUP}_drop")
        path = controls.control(VIDEO, GROUP)
        path.visible, path.do_not_save_to_config = not shared.cmd_opts.hide_ui_dir_config, True
        about = gr.HTML(elem_id=f"{GROUP}_about")
        with gr.Row():
            start, end = controls.control(START, GROUP), controls.control(END, GROUP)
        spacing = controls.control(SPACING, GROUP)
        with gr.Accordion("Advanced", open=False):
            folder_rate = controls.control(FOLDER_RATE, GROUP)

        drop.upload(_accept, drop, path, show_progress=False)
        drop.clear(None, _js="() => ''", outputs=path)
        for event in (path.change, folder_rate.release):
            event(_describe, [path, folder_rate], about, show_progress=False)
        inputs = [path, spacing, start, end, folder_rate]
        stored = zip(inputs[1:], CALIBRATED_VIDEO.settings[1:], strict=True)
        self.infotext_fields = [infotext_utils.PasteField(each, Pasted(TITLE, setting)) for each, setting in stored]
        return inputs

    def run(self, p: Any, *args: Any) -> Any:
        try:
            values = _read(args)
            clip = _open(values.pop(VIDEO.key), values[FOLDER_RATE.key])
            from .run import run_job  # needs PyAV

            return run_job(p, clip, values)
        except ValueError as error:
            line = f"{TITLE} did not run: {str(error).removeprefix(f'{TITLE}: ')}."
            if p.is_api:
                raise hook.as_refusal(ValueError(line)) from error
            p.comment(line)  # some hosts show no exception's text
            return processing.Processed(p, [], p.seed, "")
