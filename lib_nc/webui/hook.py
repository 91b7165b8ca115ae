"""The one place where we step into the host: the call of its sampler function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor

from ..core.proxy import ModelProxy
from .sampling import SamplerCall

_ABSENT = object()


def _replace(owner: Any, name: str, replacement: Callable[..., Any]) -> Callable[[], None]:
    """Set an attribute on one instance, and return the function that undoes it."""
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, replacement)
    return lambda: delattr(owner, name) if before is _ABSENT else setattr(owner, name, before)


def intercept(sampler: Any, method: str, run: Callable[[SamplerCall], Tensor]) -> None:
    """Have `run` stand in for the sampler function during the next call of `method`, and then leave no trace.

    `method` has the latent and the noise. The function that it calls has the guided denoiser, ready to use.
    """
    original = getattr(sampler, method)

    def once(p: Any, *args: Any, **kwargs: Any) -> Tensor:
        undo_method()
        given = dict(zip(("x", "noise"), args, strict=False)) | kwargs
        latent, noise = (given["x"], given["noise"]) if method == "sample_img2img" else (None, given["x"])
        func = sampler.func

        @functools.wraps(func)  # the host reads the signature to choose the arguments
        def stand_in(model: Any, x: Tensor, **options: Any) -> Tensor:
            return run(SamplerCall(p, sampler, func, model, x, options, latent, noise))

        undo_func = _replace(sampler, "func", stand_in)
        try:
            return original(p, *args, **kwargs)
        finally:
            undo_func()

    undo_method = _replace(sampler, method, once)


def with_private_levels(model: Any) -> ModelProxy:
    """Give each call its own noise level. On the Forges, Detail Daemon scales it in place, and we use ours again."""
    return ModelProxy(model, lambda x, level, **arguments: model(x, level.clone(), **arguments))


def refuse(p: Any, error: Exception) -> None:
    """Fail the job before it starts. The host swallows what a script's callback raises, but not what `p.init` does."""
    vars(error).update(status_code=422, detail=str(error))  # the API's answer

    def fail(*_args: Any, **_kwargs: Any) -> None:
        undo()
        raise error

    undo = _replace(p, "init", fail)
