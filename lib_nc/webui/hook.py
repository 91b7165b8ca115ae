"""How we step into the host: by standing in for one method of one object, for one call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


def once(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Have the next call of an instance's method go to `around(method, ...)`, and then leave no trace."""
    original = getattr(owner, name)

    def replacement(*args: Any, **kwargs: Any) -> Any:
        undo()
        return around(original, *args, **kwargs)

    undo = _replace(owner, name, replacement)


@contextmanager
def replaced(owner: Any, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    undo = _replace(owner, name, replacement)
    try:
        yield
    finally:
        undo()


def intercept(sampler: Any, method: str, run: Callable[[SamplerCall], Tensor]) -> None:
    """Have `run` stand in for the sampler function during the next call of `method`.

    `method` has the latent and the noise. The function that it calls has the guided denoiser, ready to use.
    """

    def around(original: Callable[..., Tensor], p: Any, *args: Any, **kwargs: Any) -> Tensor:
        given = dict(zip(("x", "noise"), args, strict=False)) | kwargs
        latent, noise = (given["x"], given["noise"]) if method == "sample_img2img" else (None, given["x"])
        func = sampler.func

        @functools.wraps(func)  # the host reads the signature to choose the arguments
        def stand_in(model: Any, x: Tensor, **options: Any) -> Tensor:
            return run(SamplerCall(p, sampler, func, model, x, options, latent, noise))

        with replaced(sampler, "func", stand_in):
            return original(p, *args, **kwargs)

    once(sampler, method, around)


def with_private_levels(model: Any) -> ModelProxy:
    """Give each call its own noise level. On the Forges, Detail Daemon scales it in place, and we use ours again."""
    return ModelProxy(model, lambda x, level, **arguments: model(x, level.clone(), **arguments))


def as_refusal(error: Exception) -> Exception:
    """The API then answers with the status for a bad request, and with the message."""
    vars(error).update(status_code=422, detail=str(error))
    return error


def refuse(p: Any, error: Exception) -> None:
    """Fail the job before it starts. The host swallows what a script's callback raises, but not what `p.init` does."""

    def fail(*_args: Any, **_kwargs: Any) -> None:
        raise as_refusal(error)

    once(p, "init", fail)
