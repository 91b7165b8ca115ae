"""The host's guided denoiser with the correction around it, in the units that the host's sampler expects."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.hold import Correction
from ..core.proxy import ModelProxy
from ..core.schedule import ROUNDING, read_level
from .sampling import SamplerCall

# CFG++ samplers overhear the unconditional estimate. They add listeners to a call, or have the model keep it.
LISTENERS, KEEPS = "sampler_post_cfg_function", "need_last_noise_uncond"


def _without_offset(listener: Any, offset: Tensor, args: dict[str, Any]) -> Tensor:
    return listener({**args, "uncond_denoised": args["uncond_denoised"] - offset})


def _denoise(call: SamplerCall, correction: Correction, x: Tensor, level: Tensor, **arguments: Any) -> Tensor:
    sigma, asked = call.sigma(read_level(level)), []
    a, _ = correction.schedule.weights(sigma)
    listeners = arguments.get("model_options", {}).get(LISTENERS)

    def model(y: Tensor) -> Tensor:
        asked.append(y)
        # A refiner that took over at an earlier call has brought its own prompts.
        current = arguments | {key: call.options["extra_args"][key] for key in ("cond", "uncond") if key in arguments}
        if listeners:
            shifted = [partial(_without_offset, listener, (y - x) / max(a, ROUNDING)) for listener in listeners]
            current["model_options"] = current["model_options"] | {LISTENERS: shifted}
        return call.to_estimate(call.model(y, level, **current), y, sigma)

    estimate = correction.denoise(model, x, sigma)
    if len(asked) > 1 and correction.offset is not None and (listeners or getattr(call.model, KEEPS, False)):
        kept = torch.add(x, correction.offset, alpha=a).to(x.dtype)
        if not torch.equal(kept, asked[-1]):  # what was last overheard belongs to an iteration that was undone
            with call.unnoticed(0):
                model(kept)
    return call.to_output(estimate, x, sigma)


def sample(call: SamplerCall, correction: Correction) -> Tensor:
    return correction.finish(call.run(ModelProxy(call.model, partial(_denoise, call, correction))))
