"""A model whose calls are ours, and whose attributes are the real model's."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


class ModelProxy:
    """Samplers read, set and delete attributes on their model, such as its schedule or a guidance multiplier."""

    def __init__(self, model: object, call: Callable[..., Tensor]) -> None:
        vars(self).update(_model=model, _call=call)

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._model, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._model, name)
