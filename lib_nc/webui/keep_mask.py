"""Reading the user's keep-mask, and moving it as the host moves the picture."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from modules import images
from PIL import Image, ImageChops, ImageOps
from torch import Tensor

from ..picture_files import as_shown
from ..setting_types import SettingError, Values
from ..settings import CALIBRATION, KEEP_MASK, STROKES
from . import hook
from .source import CROP, FILL

# Sizes that were rounded to multiples of 8 still have the same shape.
SHAPE_TOLERANCE = 0.03
# In levels of 255: what JPEG and colour profiles leave in a grey or black picture.
STRAY_LEVELS = 16


def _refusal(reason: str) -> SettingError:
    return SettingError(f"{CALIBRATION.title}: the keep-mask {reason}")


def _decode(given: Any) -> Image.Image:
    try:
        if not isinstance(given, Image.Image):
            given = Image.open(io.BytesIO(base64.b64decode(given.rpartition(",")[2])))
        return as_shown(given, "black")
    except (AttributeError, OSError, ValueError, SyntaxError):  # Pillow reports a damaged PNG as a SyntaxError
        raise _refusal("cannot be read. Give a picture file, over the API as base64") from None


def read(values: Values) -> Image.Image | None:
    """What was painted on the picture if anything was, or else the picture itself."""
    given, strokes = values.get(KEEP_MASK.key), values.get(STROKES.key)
    if isinstance(given, dict):  # Gradio 3's canvas
        given, strokes = map(given.get, ("image", "mask"))
    if not given:
        return None
    if strokes and (painted := _decode(strokes).convert("L")).getbbox():
        return painted
    picture = _decode(given)
    grey = picture.convert("L")
    if np.asarray(ImageChops.difference(picture, grey.convert("RGB"))).max() > STRAY_LEVELS:
        raise _refusal("is a colour picture with nothing painted on it. Paint what to keep, or load a greyscale mask")
    if np.asarray(grey).max() < STRAY_LEVELS:
        raise _refusal("is all black, so it keeps nothing. White keeps")
    return grey


def place(picture: Image.Image, left: int, top: int, whole: tuple[int, int]) -> None:
    """Note that `picture` is a cut-out of an input that had the size `whole`."""
    vars(picture)["_nc_place"] = (left, top, left + picture.width, top + picture.height), whole


def placing_tiles(run: Callable[..., Any], *args: Any) -> Any:
    """Run a script, and note where the tiles lie that it cuts, as SD upscale does."""
    split_grid = images.split_grid

    def split(*given: Any, **options: Any) -> Any:
        grid = split_grid(*given, **options)
        for top, _, row in grid.tiles:
            for left, _, tile in row:
                place(tile, left, top, (grid.image_w, grid.image_h))
        return grid

    with hook.replaced(images, "split_grid", split):
        return run(*args)


def check_shape(mask: Image.Image, p: Any) -> None:
    inputs = [getattr(each, "_nc_place", (None, each.size))[1] for each in getattr(p, "init_images", ())]
    for width, height in inputs or [(p.width, p.height)]:
        if abs(mask.width * height / (mask.height * width) - 1) > SHAPE_TOLERANCE:
            raise _refusal(f"is {mask.width}×{mask.height}, which is not the shape of the {width}×{height} picture")


def _for_input(mask: Image.Image, picture: Image.Image, p: Any) -> Image.Image:
    box, whole = getattr(picture, "_nc_place", (None, picture.size))
    mode = p.resize_mode
    if box:
        mask = mask.resize(whole).crop(box)
    if p.paste_to is not None:  # "Only masked"
        left, top, width, height = p.paste_to
        mask, mode = mask.resize(picture.size).crop((left, top, left + width, top + height)), FILL
    return {CROP: ImageOps.fit, FILL: ImageOps.pad}.get(mode, Image.Image.resize)(mask, (p.width, p.height))


def follow(mask: Image.Image, p: Any) -> Tensor:
    """[masks, 1, height, width] in 0..1, over what the pass samples."""
    if hasattr(p, "init_images"):
        masks = [_for_input(mask, picture, p) for picture in p.init_images]
    else:
        masks = [mask.resize((p.hr_upscale_to_x, p.hr_upscale_to_y))]
    return torch.from_numpy(np.stack([np.asarray(each) for each in masks]))[:, None] / 255
