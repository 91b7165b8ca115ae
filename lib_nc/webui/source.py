"""The pictures that a pass samples from, exactly as the host resized, cropped and upscaled them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from modules import devices, sd_samplers_common
from torch import Tensor

from . import hook

FULL_VAE = 0
# The resize modes "Crop and resize" and "Resize and fill".
CROP, FILL = 1, 2


@dataclass
class _Source:
    latent: Tensor
    pictures: Tensor | None
    """On the CPU, in -1..1. A first pass that is enlarged as a latent has none."""


def _stills(pictures: Tensor) -> Tensor:
    """Wan's VAE has a time axis even for a still."""
    return pictures.flatten(0, -4).cpu()


def _listen(p: Any, in_range: Callable[[Tensor], Tensor], run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Every host shows this method the pictures that it has just encoded, beside their latent."""
    conditioning = p.img2img_image_conditioning

    def overhear(pictures: Tensor, latent: Tensor, *more: Any, **options: Any) -> Any:
        p._noise_calibration_source = _Source(latent.clone(), in_range(_stills(pictures)))
        return conditioning(pictures, latent, *more, **options)

    with hook.replaced(p, "img2img_image_conditioning", overhear):
        return run(*args, **kwargs)


def watch_img2img(p: Any) -> None:
    hook.once(p, "init", partial(_listen, p, lambda pictures: pictures))


def watch_hires_pass(p: Any) -> None:
    def around(run: Callable[..., Any], samples: Tensor, decoded: Tensor | None, *args: Any, **kwargs: Any) -> Any:
        if decoded is not None:  # here the hosts pass their pictures in 0..1
            return _listen(p, lambda pictures: 2 * pictures - 1, run, samples, decoded, *args, **kwargs)
        p._noise_calibration_source = _Source(samples, None)  # an enlarged latent would decode to false colours
        return run(samples, decoded, *args, **kwargs)

    hook.once(p, "sample_hr_pass", around)


@torch.no_grad()
def _decode(latent: Tensor) -> Tensor:
    each = (sd_samplers_common.samples_to_images_tensor(x.to(devices.dtype_vae), FULL_VAE) for x in latent.split(1))
    return torch.cat([_stills(pictures).float().clamp(-1, 1) for pictures in each])


def truncated(p: Any, x: Tensor, kept: torch.Size) -> Tensor:
    """What Hires. fix leaves of x when it crops its latent to the size `kept`."""
    for axis, cut in ((-2, getattr(p, "truncate_y", 0)), (-1, getattr(p, "truncate_x", 0))):
        scale = x.shape[axis] / (kept[axis] + cut)
        x = x.narrow(axis, int(cut // 2 * scale), max(int(kept[axis] * scale), 1))
    return x


def pictures(p: Any, reference: Tensor) -> Tensor:
    """The pictures behind `reference`, at any size. It may decode, so call it after sampling."""
    source = getattr(p, "_noise_calibration_source", None)
    if source is not None and source.pictures is None:
        return truncated(p, _decode(source.latent), reference.shape)
    if source is not None and torch.equal(truncated(p, source.latent, reference.shape).to(reference), reference):
        return truncated(p, source.pictures, reference.shape)
    return _decode(reference)  # another extension has changed the latent since


def without_fill(p: Any, reference: Tensor) -> Tensor | None:
    """A mask that is 0 on the bands of smeared pixels that "Resize and fill" adds, or None if there are none."""
    if getattr(p, "resize_mode", None) != FILL or p.paste_to is not None:
        return None
    (height, width), (given_width, given_height) = reference.shape[-2:], p.init_images[0].size
    scale = min(width / given_width, height / given_height)
    top, left = round((height - scale * given_height) / 2), round((width - scale * given_width) / 2)
    mask = reference.new_zeros(1, 1, height, width)
    mask[..., top : height - top, left : width - left] = 1
    return mask
