"""The extra picture for API callers that shows what the cutoff keeps. The page draws its own, in the accordion."""

from __future__ import annotations

from typing import Any

from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from ..core.spectrum import soft_low_pass


def draw(source: Tensor, size: tuple[int, ...], cutoff: float, tiling: bool) -> Image.Image:
    """The first of the `source` pictures at `size`, with only the frequencies below `cutoff`."""
    kept = soft_low_pass(interpolate(source[:1].float(), size, mode="bilinear", antialias=True), cutoff, tiling)
    return Image.fromarray(((kept[0] + 1) * 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).numpy())


def hand_over(p: Any, processed: Any) -> None:
    # ADetailer ends each picture with an empty result of its own.
    if processed.images and (picture := vars(p).pop("_noise_calibration_preview", None)):
        processed.images.append(picture)
        processed.infotexts.append(processed.infotexts[-1])
