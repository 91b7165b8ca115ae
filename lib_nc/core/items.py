"""Measures of each batch item by itself, shaped to broadcast over the batch."""

import torch
from torch import Tensor

from .schedule import working_dtype


def item_axes(x: Tensor) -> tuple[int, ...]:
    """The axes of one batch item. A bare height × width tensor is one item."""
    return tuple(range(1 if x.ndim > 2 else 0, x.ndim))


def item_norm(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=item_axes(x), keepdim=True)


def per_item(value: Tensor | float, like: Tensor) -> Tensor:
    """Shape one value, or one for each batch item, so that it broadcasts over `like`."""
    return torch.as_tensor(value, dtype=working_dtype(like), device=like.device).reshape(-1, *[1] * (like.ndim - 1))
