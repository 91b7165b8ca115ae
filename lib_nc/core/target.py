"""What is held: the one place that decides how an estimate falls short of the input."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from .items import item_norm
from .schedule import ROUNDING, working_dtype
from .spectrum import low_pass, soft_low_pass

Decoder = Callable[[Tensor], Tensor]

COLOURS = 3
# Enough points to fit the widest latents, which have 128 channels, and little work for a real VAE.
PROBE_SIDE = 24


@dataclass(frozen=True)
class Target:
    """The paper's target: the low band of every channel of `reference`, wherever `mask` is 1."""

    reference: Tensor
    cutoff: float
    mask: Tensor | None = None
    clip: bool = False
    """The batch is the frames of one video. They share each decision, or they would flicker."""

    def residual(self, estimate: Tensor) -> Tensor:
        """What `estimate` lacks, in at least float32."""
        return self.band(self.reference.to(working_dtype(estimate)) - estimate)

    def band(self, x: Tensor) -> Tensor:
        if self.mask is None:
            return self._filter(x)
        # Masked twice: outside the mask an estimate means nothing, and nothing may move there.
        return self.mask * self._filter(self.mask * x)

    def norm(self, x: Tensor) -> Tensor:
        return torch.linalg.vector_norm(x) if self.clip else item_norm(x)

    def _filter(self, x: Tensor) -> Tensor:
        return low_pass(x, self.cutoff)


@dataclass(frozen=True)
class PixelTarget(Target):
    """The same band as a hold needs it: with a soft edge, and with borders that meet only if the picture tiles."""

    tiling: bool = False

    def _filter(self, x: Tensor) -> Tensor:
        return soft_low_pass(x, self.cutoff, self.tiling)


@dataclass(frozen=True, kw_only=True)
class LatentTarget(PixelTarget):
    """The shapes in a VAE's latent, which are the pattern of its brightness.

    Blur moves every other direction of a latent, down to the lowest frequencies, so holding those would hold the blur.
    """

    brightness: Tensor
    """The unit vector over the channels along which the picture gets brighter."""

    def residual(self, estimate: Tensor) -> Tensor:
        # A soft picture's latent is also louder. The decoder normalises that away, so it is no difference.
        reference = self.reference.to(working_dtype(estimate))
        whole = estimate.to(reference) if self.mask is None else reference + self.mask * (estimate - reference)
        return self.band(reference * (item_norm(whole) / item_norm(reference).clamp(min=ROUNDING)) - estimate)

    def _filter(self, x: Tensor) -> Tensor:
        axis = self.brightness.view(-1, *[1] * (x.ndim - 2))
        pattern = (x * axis).sum(1, keepdim=True)
        return axis * super()._filter(pattern - pattern.mean((-2, -1), keepdim=True))


def brightness_axis(decode: Decoder, like: Tensor) -> Tensor:
    """Ask `decode` which way is brighter, by a least-squares fit on a small random latent of the kind of `like`."""
    channels = like.shape[1]
    noise = torch.randn(channels, PROBE_SIDE, PROBE_SIDE, generator=torch.Generator().manual_seed(0), device="cpu")
    latent = noise.view(1, channels, *[1] * (like.ndim - 4), PROBE_SIDE, PROBE_SIDE)
    grey = decode(latent.to(like)).cpu().float().flatten(0, -3).mean(0)
    wanted = interpolate(grey[None, None], PROBE_SIDE, mode="area").view(-1, 1)
    given = torch.cat([noise.flatten(1), torch.ones_like(wanted).T]).T
    # The default driver's last digits differ from run to run, and a seed has to give the same picture.
    axis = torch.linalg.lstsq(given.double(), wanted.double(), driver="gels").solution[:channels, 0]
    return (axis / axis.norm()).float()


def choose_target(
    reference: Tensor,
    cutoff: float,
    hold: float,
    brightness: Callable[[], Tensor] | None = None,
    mask: Tensor | None = None,
    tiling: bool = False,
    clip: bool = False,
) -> Target:
    """No hold is the paper's method. A latent with no more channels than colours is the picture itself."""
    if not hold:
        return Target(reference, cutoff, mask, clip)
    if brightness is None or reference.shape[1] <= COLOURS:
        return PixelTarget(reference, cutoff, mask, clip, tiling)
    return LatentTarget(reference, cutoff, mask, clip, tiling, brightness=brightness().to(reference.device))
