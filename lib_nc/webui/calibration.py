"""Noise Calibration in img2img and in the hires pass."""

from __future__ import annotations

from functools import partial
from typing import Any

from torch import Tensor

from ..core.calibration import Target
from ..core.hold import Correction
from ..core.proxy import ModelProxy
from ..core.schedule import ROUNDING, read_level
from ..settings import CALIBRATION, CUTOFF, HOLD, ITERATIONS, PREVIEW
from . import animatediff, mixing, preview
from .job import Job, StandDown, count_calls
from .progress import Progress
from .sampling import SamplerCall
from .script import FeatureScript

MASKED_CONTENT_ORIGINAL = 1
NO_STEPS = "there are no steps to run. Raise the denoising strength or the steps"


def _is_img2img(p: Any) -> bool:
    return hasattr(p, "init_images")


def _without_offset(function: Any, offset: Tensor, args: dict[str, Any]) -> Tensor:
    return function({**args, "uncond_denoised": args["uncond_denoised"] - offset})


def _denoise(call: SamplerCall, correction: Correction, x: Tensor, level: Tensor, **arguments: Any) -> Tensor:
    """Answer one call of the host's sampler, in the units that it expects."""
    sigma = call.sigma(read_level(level))

    def model(y: Tensor) -> Tensor:
        # A refiner that took over at an earlier call has brought its own prompts.
        current = arguments | {key: call.options["extra_args"][key] for key in ("cond", "uncond") if key in arguments}
        if listeners := current.get("model_options", {}).get("sampler_post_cfg_function"):
            # CFG++ samplers take the unconditional estimate from here, and have to see it without the offset too.
            a, _ = correction.schedule.weights(sigma)
            offset = (y - x) / max(a, ROUNDING)
            shifted = [partial(_without_offset, listener, offset) for listener in listeners]
            current["model_options"] = current["model_options"] | {"sampler_post_cfg_function": shifted}
        return call.to_estimate(call.model(y, level, **current), y, sigma)

    return call.to_output(correction.denoise(model, x, sigma), x, sigma)


def _summary(correction: Correction) -> str:
    before, after = (float(x.square().sum()) for x in (correction.first_residual, correction.residual))
    change = 1 - after / before if before else 0.0
    summary = (
        f"{correction.schedule.value} schedule, {count_calls(correction.iterations)}, "
        f"mismatch {'down' if change >= 0 else 'up'} {abs(change):.0%}."
    )
    if correction.stalled.any():
        summary += " The iterations diverged, so the picture was held instead. Raise Hold."
    if (correction.overshot & ~correction.stalled).any():
        remedy = "Lower Iterations" if correction.iterations > 1 else "Raise Hold"
        summary += f" The iterations overshot, so the picture was held from there on. {remedy}."
    if correction.relapse_guard and correction.relapse_guard.strayed.any():
        summary += " The picture strayed after the hold, so it was pulled part of the way back. Raise Hold."
    if not correction.forced.any():
        return summary
    remedy = "the hold went on to the end" if correction.held_steps else "the iterations were left out. Raise Hold"
    cause = "a high CFG scale or an unusual input does that"
    return f"{summary} The model pulled hard against the input ({cause}), so {remedy}."


class CalibrationScript(FeatureScript):
    feature = CALIBRATION
    txt2img_only = False

    def introduction(self, is_img2img: bool) -> str:
        if is_img2img:
            return "Lets a high denoising strength add detail without changing the picture."
        return "Lets Hires. fix use a high denoising strength without changing the first pass's picture."

    def check(self, p: Any) -> None:
        if not _is_img2img(p):
            if not p.enable_hr:
                raise StandDown("Hires. fix is off, and in txt2img only its pass has a picture to keep")
        elif getattr(p, "_ad_skip_img2img", False):
            raise StandDown("ADetailer is set to skip img2img")
        elif p.mask is not None and p.inpainting_fill != MASKED_CONTENT_ORIGINAL:
            raise StandDown('masked content is not "original", so there is nothing under the mask to keep')
        elif animatediff.uses_freeinit(p):
            raise StandDown("AnimateDiff's FreeInit is on, and makes the noise itself")
        elif (video := animatediff.settings(p)) and not video.is_i2i_batch:
            remedy = "For vid2vid, use the Batch tab, with ControlNet installed"
            raise StandDown(f"AnimateDiff mixes noise into a single picture. {remedy}")
        if p.denoising_strength == 0:
            raise StandDown(NO_STEPS)

    def sampler_method(self, p: Any) -> str | None:
        return "sample_img2img" if _is_img2img(p) or p.is_hr_pass else None

    def sample(self, job: Job, call: SamplerCall) -> Tensor:
        if len(call.sigmas) < 2:
            raise StandDown(NO_STEPS)
        schedule, reference = mixing.img2img_schedule(call), call.latent.to(call.x.device)
        if reference[..., :1, :1].eq(reference).all():
            raise StandDown("the input latent is blank, as it is in image-to-video")
        target = Target(reference, job.values[CUTOFF.key], call.model.nmask)
        correction = Correction(target, schedule, call.sigmas, job.values[ITERATIONS.key], job.values[HOLD.key])
        if correction.idle:
            raise StandDown("these settings leave nothing to correct. Raise Cutoff, Iterations or Hold")

        try:
            with Progress(call, self.title(), correction.iterations) as progress:
                correction.extra_call = progress.extra_call
                return correction.finish(call.run(ModelProxy(call.model, partial(_denoise, call, correction))))
        finally:
            if correction.offset is not None:  # also after an Interrupt, whose picture is a calibrated one
                job.ran(_summary(correction), schedule=schedule.value)
                if job.values[PREVIEW.key]:
                    preview.prepare(job, reference)

    def postprocess(self, p: Any, processed: Any, *args: Any) -> None:
        super().postprocess(p, processed, *args)
        if job := self.job(p):
            preview.add_to_gallery(job, processed)
