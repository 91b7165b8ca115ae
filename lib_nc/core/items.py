"""Measures of each batch item by itself, shaped to broadcast over the batch."""

import torch
from torch import Tensor


def item_axes(x: Tensor) -> tuple[int, ...]:
    """The axes of one batch item. A bare height × width tensor is one item."""
    return tuple(range(1 if x.ndim > 2 else 0, x.ndim))


def item_norm(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=item_axes(x), keepdim=True)


def item_dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(item_axes(x), keepdim=True)
