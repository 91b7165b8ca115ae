"""What tells that a job is the same as an unfinished one, and what it has to take over from that one."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from modules import processing, shared
from PIL import Image

# These fields of a job differ from one press of Generate to the next.
PASSING = ("force_task_id", "user")
# Of the WebUI's settings, those that are written into infotext change the picture. These do too.
CHECKPOINT = "sd_model_checkpoint"
ALSO_DECISIVE = (CHECKPOINT, "sd_vae", "forge_additional_modules", "upscaler_for_img2img")


def _plain(value: Any) -> Any:
    """Scripts' arguments hold pictures, choices and objects of their own."""
    if isinstance(value, np.ndarray | Image.Image):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, Enum):
        return value.name
    fields = {key: field for key, field in getattr(value, "__dict__", {}).items() if not key.startswith("_")}
    # The page fills in a unit that is off only some time after it has loaded.
    return fields if fields.get("enabled", fields.get("enable", True)) else None


def fingerprint(p: Any, clip_facts: object) -> str:
    fields = {
        key: value for key, value in vars(p).items() if isinstance(value, str | float | int) and key not in PASSING
    }
    arguments = [p.script_args[script.args_from : script.args_to] for script in p.scripts.alwayson_scripts]
    labels = shared.opts.data_labels.items()
    options = {key: getattr(shared.opts, key) for key, label in labels if label.infotext or key in ALSO_DECISIVE}
    options[CHECKPOINT] = str(options[CHECKPOINT]).split(" [")[0]  # its name gains a hash when it is first used
    text = json.dumps(
        [fields, p.styles, p.override_settings, arguments, options, clip_facts], default=_plain, sort_keys=True
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Memo:
    """The seeds, which may have been drawn at random, and the infotext, which only sampling can tell."""

    def __init__(self, p: Any, folder: Path, clip_facts: object) -> None:
        self.key, self.infotext = fingerprint(p, clip_facts), ""
        self.path = folder / f".unfinished-{self.key}.json"
        with suppress(OSError, ValueError):  # there is none, or a killed process left half of one
            p.seed, p.subseed, self.infotext = json.loads(self.path.read_text("utf-8"))
        processing.fix_seed(p)
        self.seeds = p.seed, p.subseed

    def save(self, result: Any) -> None:
        self.infotext = result.infotexts[0]
        self.path.write_text(json.dumps([*self.seeds, self.infotext]), "utf-8")
