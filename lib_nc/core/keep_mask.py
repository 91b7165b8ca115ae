"""The keep-mask: white keeps, black is left to the model."""

from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate


def on_latent(keep_mask: Tensor, latent: Tensor) -> Tensor:
    """From [masks, 1, height, width] at any size, to weights that broadcast over `latent`.

    Its edge is feathered over a few points, so that it leaves no seam. A target applies these weights twice, and the
    hold sums them up over the steps. Together that makes a middle grey lie roughly midway between plain and held.
    """
    weights = interpolate(keep_mask.cpu().float(), latent.shape[-2:], mode="bilinear", antialias=True)
    feathered = avg_pool2d(weights, 3, 1, 1, count_include_pad=False)
    return feathered.view(-1, *[1] * (latent.ndim - 3), *latent.shape[-2:]).to(latent.device)


def both(mask: Tensor | None, other: Tensor | None) -> Tensor | None:
    return other if mask is None else mask if other is None else mask * other
