"""Where a latent keeps its picture's brightness, as the model's own decoder tells."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate

Decoder = Callable[[Tensor], Tensor]

# Enough points to fit the widest latents, which have 128 channels, and little work for a real VAE.
PROBE_SIDE = 24


class Brightness(NamedTuple):
    axis: Tensor
    """The unit vector over the channels along which the picture gets brighter."""
    black: float
    """Where black lies on it."""


def fit_brightness(decode: Decoder, like: Tensor) -> Brightness:
    """A least-squares fit, on a small random latent with the channels, dtype and device of `like`."""
    channels, generator = like.shape[1], torch.Generator().manual_seed(0)
    latent = torch.randn(1, channels, PROBE_SIDE, PROBE_SIDE, generator=generator, device="cpu")
    grey = decode(latent.to(like)).cpu().float().mean(1, keepdim=True)
    wanted = interpolate(grey, PROBE_SIDE, mode="area").view(-1, 1)
    given = torch.cat([latent[0].flatten(1).T, torch.ones_like(wanted)], 1)
    # The default driver's last digits differ from run to run, and a seed has to give the same picture.
    fit = torch.linalg.lstsq(given.double(), wanted.double(), driver="gels").solution[:, 0]
    slope, bias = fit[:-1], fit[-1]
    return Brightness((slope / slope.norm()).float(), float((-1 - bias) / slope.norm()))
