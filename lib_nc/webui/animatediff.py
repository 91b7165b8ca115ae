"""What we need to know about the AnimateDiff extension."""

from __future__ import annotations

from typing import Any

from modules import scripts

MISSING = (
    "AnimateDiff is not loaded. It runs on A1111, reForge and Forge's 'previous' tag, and not on Forge main or Neo"
)


def is_loaded() -> bool:
    return any(entry.script_class.__name__ == "AnimateDiffScript" for entry in scripts.scripts_data)


def settings(p: Any) -> Any | None:
    """AnimateDiff's argument for this job, if it is switched on."""
    for script in p.scripts.alwayson_scripts:
        if script.title() == "AnimateDiff" and getattr(p.script_args[script.args_from], "enable", False):
            return p.script_args[script.args_from]
    return None


def uses_freeinit(p: Any) -> bool:
    return getattr(settings(p), "freeinit_enable", False)
