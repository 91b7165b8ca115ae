"""What is held: the one place that decides how an estimate falls short of the input."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ..settings import KEEP, SHAPES_ONLY
from .brightness import Brightness
from .items import item_norm
from .schedule import ROUNDING, working_dtype
from .spectrum import low_pass, soft_low_pass

COLOURS = 3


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

    brightness: Brightness

    def residual(self, estimate: Tensor) -> Tensor:
        # A soft picture's latent is also louder. The decoder normalises that away, so it is no difference.
        reference = self.reference.to(working_dtype(estimate))
        whole = reference + self._weight * (estimate - reference)
        return self.band(item_norm(whole) / item_norm(reference).clamp(min=ROUNDING) * reference - estimate)

    def band(self, x: Tensor) -> Tensor:
        pattern = self._pattern(x)
        return self._axis * (self._weight * self._filter(self._weight * (pattern - self._mean(pattern))))

    @cached_property
    def _axis(self) -> Tensor:
        return self.brightness.axis.to(self.reference.device).view(-1, *[1] * (self.reference.ndim - 2))

    @cached_property
    def _weight(self) -> Tensor:
        """The mask, which is the same for every channel."""
        everywhere = torch.ones_like(self.reference, dtype=torch.float32)
        return (everywhere if self.mask is None else everywhere * self.mask)[:, :1]

    def _pattern(self, x: Tensor) -> Tensor:
        return (x * self._axis).sum(1, keepdim=True)

    def _mean(self, pattern: Tensor) -> Tensor:
        """Over the whole picture, so a masked part is still held as bright as it was beside the rest."""
        return (pattern * self._weight**2).mean((-2, -1), keepdim=True)


class ShapesTarget(LatentTarget):
    """The same pattern, at the contrast that goes with the model's light: a night has less of it than the day.

    Taking the estimate's own contrast would wash the picture out, since a model that is unsure of it lowers it.
    """

    def residual(self, estimate: Tensor) -> Tensor:
        reference = self.reference.to(working_dtype(estimate))
        found, given = (self._mean(self._pattern(x)) - self.brightness.black for x in (estimate, reference))
        return self.band((found / given.clamp(min=ROUNDING)).clamp(0, 1) * reference - estimate)

    def _mean(self, pattern: Tensor) -> Tensor:
        """Over the masked part alone, whose light is the model's too."""
        return super()._mean(pattern) / super()._mean(torch.ones_like(pattern)).clamp(min=ROUNDING)


def choose_target(
    reference: Tensor,
    cutoff: float,
    hold: float,
    brightness: Callable[[], Brightness] | None = None,
    mask: Tensor | None = None,
    tiling: bool = False,
    clip: bool = False,
    keep: str = KEEP.default,
) -> Target:
    """No hold is the paper's method. A latent with no more channels than colours is the picture itself."""
    shared, channels = (reference, cutoff, mask, clip), reference.shape[1]
    if keep != SHAPES_ONLY and not hold:
        return Target(*shared)
    if keep != SHAPES_ONLY and (brightness is None or channels <= COLOURS):
        return PixelTarget(*shared, tiling)
    if brightness is None:
        raise ValueError(f'keep="{SHAPES_ONLY}" needs decode, to tell brightness from colour')
    kind = ShapesTarget if keep == SHAPES_ONLY else LatentTarget
    return kind(*shared, tiling, brightness=brightness())
