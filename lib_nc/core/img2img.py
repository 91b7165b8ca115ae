"""A whole calibrated img2img job, for callers in Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..settings import CUTOFF, HOLD, ITERATIONS, KEEP, SHAPES_ONLY
from .brightness import Decoder, fit_brightness
from .calibration import check_inputs
from .colours import colour_window, restore_colours
from .hold import Correction
from .keep_mask import both, on_latent
from .proxy import ModelProxy
from .schedule import Schedule, read_level
from .target import choose_target


def run_sampler(sampler: Callable[..., Tensor], denoiser: Any, correction: Correction, sigmas: Tensor) -> Tensor:
    start = correction.schedule.mix(correction.target.reference, correction.noise, correction.sigmas[0])
    if correction.idle:
        return sampler(denoiser, start, sigmas)

    def call(x: Tensor, sigma: Tensor, **extra: Any) -> Tensor:
        return correction.denoise(lambda y: denoiser(y, sigma, **extra), x, read_level(sigma))

    return correction.finish(sampler(ModelProxy(denoiser, call), start, sigmas))


def _weights(keep_mask: Tensor, reference: Tensor) -> Tensor:
    count = keep_mask.shape[:-2].numel()
    if keep_mask.ndim < 2 or count not in (1, len(reference)) or not 0 <= keep_mask.min() <= keep_mask.max() <= 1:
        raise ValueError("keep_mask must be [height, width] in 0..1, or one of those for each batch item")
    return on_latent(keep_mask.reshape(count, 1, *keep_mask.shape[-2:]), reference)


@torch.no_grad()
def sample_calibrated(
    sampler: Callable[..., Tensor],
    denoiser: Callable[..., Tensor],
    reference: Tensor,
    noise: Tensor,
    sigmas: Tensor,
    *,
    iterations: int = ITERATIONS.default,
    cutoff: float = CUTOFF.default,
    hold: float = HOLD.default,
    schedule: str = "VE",
    mask: Tensor | None = None,
    decode: Decoder | None = None,
    source: Tensor | None = None,
    tiling: bool = False,
    keep: str = KEEP.default,
    keep_mask: Tensor | None = None,
) -> Tensor:
    """Run calibrated img2img and return the final latent, or with `decode` the finished pictures.

    `sampler(model, x, sigmas)` is any k-diffusion sampler; bind its other arguments with `functools.partial`.
    The input is held for the first `hold` share of the steps, at no extra model call; 0 is the paper's method.
    `decode(latents)` returns pictures in -1..1. Give it for any latent model, or the input's blur is held too.
    `source` is the pictures that `reference` was encoded from, which saves decoding it. With `tiling`, opposite
    borders meet. `keep="Shapes only"` leaves colours and light to the model. `keep_mask`, in 0..1 and at any size, is 1
    where the input is kept and 0 where img2img is plain. The other arguments are those of `calibrate_noise`.
    """
    kind, sigmas = Schedule.named(schedule), torch.as_tensor(sigmas)
    levels = sigmas.tolist()
    check_inputs(reference, noise, levels, kind)
    iterations, cutoff, hold = ITERATIONS.parse(iterations), CUTOFF.parse(cutoff), HOLD.parse(hold)
    keep = KEEP.parse(keep)
    if decode is None and source is not None:
        raise ValueError("source needs decode, since colours are put back in the decoded pictures")
    if decode is not None and reference.ndim != 4:
        raise ValueError(f"with decode, reference must be [batch, channels, height, width], not {list(noise.shape)}")
    if len(sigmas) < 2:
        return reference.clone() if decode is None else decode(reference.clone())

    brightness = None if decode is None else partial(fit_brightness, decode, reference)
    mask = both(mask, None if keep_mask is None else _weights(keep_mask, reference))
    target = choose_target(reference, cutoff, hold, brightness, mask, tiling, keep=keep)
    correction = Correction(target, kind, noise, levels, iterations, hold)
    result = run_sampler(sampler, denoiser, correction, sigmas)
    if decode is None:
        return result
    pictures = decode(result)
    if not correction.held_steps or keep == SHAPES_ONLY:
        return pictures
    window = colour_window(pictures.shape[-1] / reference.shape[-1], cutoff, hold)
    region = None if mask is None else mask.expand_as(reference)[:, :1]
    return restore_colours(pictures, decode(reference) if source is None else source, window, tiling, region)
