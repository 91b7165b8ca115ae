"""What we need to know about the AnimateDiff extension."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from importlib import import_module
from typing import Any

from modules import scripts

from ..setting_types import SettingError
from . import hook

MISSING = "AnimateDiff is not loaded. It works on A1111 and Forge's 'previous' tag, not on Forge main, Neo or reForge"


def is_loaded() -> bool:
    return any(entry.script_class.__name__ == "AnimateDiffScript" for entry in scripts.scripts_data)


def _position(p: Any) -> int | None:
    return next((script.args_from for script in p.scripts.alwayson_scripts if script.title() == "AnimateDiff"), None)


def _fields(argument: Any) -> dict[str, Any]:
    """An API call gives a dict, until AnimateDiff has turned that into its own object."""
    return argument if isinstance(argument, dict) else getattr(argument, "__dict__", {})


def settings(p: Any) -> dict[str, Any]:
    """AnimateDiff's settings for this job, or nothing if it is off."""
    position = _position(p)
    fields = {} if position is None else _fields(p.script_args[position])
    return fields if fields.get("enable") else {}


def change_settings(p: Any, **changes: Any) -> None:
    """For this job only: the page keeps its own object for the next one."""
    position, p.script_args = _position(p), list(p.script_args)
    p.script_args[position] = copy(p.script_args[position])
    _fields(p.script_args[position]).update(changes)


def take_as_clip(p: Any, folder: str) -> None:
    """Have AnimateDiff sample the job's pictures as one whole clip, and feed ControlNet their files in `folder`."""
    # It writes the folder into ControlNet's units, of which the API keeps one set for all later jobs.
    p.script_args = [copy(argument) if hasattr(argument, "input_mode") else argument for argument in p.script_args]
    # The Forge branch takes `is_i2i_batch` only on its own object, which this makes of an API call's dict.
    import_module("scripts.animatediff_utils").get_animatediff_arg(p)
    length = {"video_length": len(p.init_images), "batch_size": len(p.init_images)}
    change_settings(p, video_source=None, video_path=folder, closed_loop="N", is_i2i_batch=True, **length)


def uses_freeinit(p: Any) -> bool:
    return settings(p).get("freeinit_enable", False)


def start_with_whole_clip(ours: Any, before_process: Callable[[Any], None], p: Any) -> None:
    """Run the scripts' `before_process`, in which AnimateDiff would cut a vid2vid clip short and loop it.

    Its default length of 0 means one context window, and its default "Closed loop" lets windows wrap around.
    """
    video = settings(p)
    if p is not ours or not video.get("is_i2i_batch"):  # our job may have failed before it got here
        return before_process(p)
    frames, loop = len(p.init_images), video.get("closed_loop", "R-P")
    change_settings(p, video_length=video.get("video_length") or frames, closed_loop="N" if loop == "R-P" else loop)
    before_process(p)
    if (taken := settings(p)["video_length"]) < frames:
        remedy = 'Set its "Number of frames" to 0, and give ControlNet a picture for every frame'
        hook.refuse(p, SettingError(f"AnimateDiff would make only {taken} of the clip's {frames} frames. {remedy}"))
