"""Noise Calibration in img2img and in the hires pass."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

import torch
from modules import sd_vae_approx
from torch import Tensor

from ..core.brightness import Brightness, fit_brightness
from ..core.colours import colour_window, restore_colours
from ..core.hold import Correction
from ..core.keep_mask import both, on_latent
from ..core.target import choose_target
from ..setting_types import SettingError, Values
from ..settings import CALIBRATED_VIDEO, CALIBRATION, CUTOFF, HOLD, ITERATIONS, KEEP, KEEP_MASK, PREVIEW, SHAPES_ONLY
from . import animatediff, held_model, hook, keep_mask, mixing, preview, source
from .job import CUT_SHORT, Job, StandDown, selected_script
from .progress import Progress
from .sampling import SamplerCall
from .script import FeatureScript

MASKED_CONTENT_ORIGINAL = 1
NO_STEPS = "there are no steps to run. Raise the denoising strength or the steps"
OUTPAINTING = "outpainting makes a new area, where there is no picture to keep"
UNFIT_SCRIPTS = {
    "Outpainting mk2": OUTPAINTING,
    "Poor man's outpainting": OUTPAINTING,
    "img2img alternative test": 'the script "img2img alternative test" makes the noise itself',
}
MORE_OR_LESS = f"For more change, lower {CUTOFF.label}; for less, raise it"
NOT_HELD = f"calibrated only the starting noise. To keep more of the input, raise {HOLD.label}"


def _is_img2img(p: Any) -> bool:
    return hasattr(p, "init_images")


def _brightness(reference: Tensor) -> Brightness:
    """The host has a rough decoder for each of its models, which needs no weights and no GPU."""
    return fit_brightness(sd_vae_approx.cheap_approximation, torch.empty(1, reference.shape[1], 1, 1, device="cpu"))


def _summary(values: Values, masked: bool) -> str:
    what = "shapes, and left its colours to the prompt" if values[KEEP.key] == SHAPES_ONLY else "shapes and colours"
    return f"kept the input's {what}{', within the keep-mask' * masked}. {MORE_OR_LESS}"


def _region(job: Job, reference: Tensor) -> tuple[Tensor | None, bool]:
    """Where there is something to keep, and whether the user has a say in that."""
    region, mask = source.without_fill(job.p, reference), keep_mask.read(job.values)
    if mask is None:
        return region, False
    followed = source.truncated(job.p, keep_mask.follow(mask, job.p), reference.shape)
    return both(region, on_latent(followed, reference)), True


def _check_input(call: SamplerCall) -> None:
    if len(call.sigmas) < 2:
        raise StandDown(NO_STEPS)
    if call.latent.shape[-2:].numel() == 1:
        raise StandDown("the picture is too small to have shapes. Raise the width and height")
    if call.latent[..., :1, :1].eq(call.latent).all():
        raise StandDown("this model starts from a blank, as image-to-video does, so there is no picture to keep")
    if call.model.nmask is not None and not call.model.nmask.any():
        raise StandDown("the mask is empty, so nothing is repainted")


@torch.inference_mode()  # the Forges decode in it, and only it may change what was made there
def _finish(job: Job, reference: Tensor, colours: bool, region: Tensor | None, pictures: Tensor) -> None:
    """Put the input's colours back into the host's pictures, which are in 0..1."""
    p, cutoff = job.p, job.values[CUTOFF.key]
    # Under a script or AnimateDiff, the preview would be taken for a tile, a cell or a frame.
    wants_preview = job.values[PREVIEW.key] and p.is_api and not (selected_script(p) or animatediff.settings(p))
    if not colours and not wants_preview:
        return
    originals, scale = source.pictures(p, reference), pictures.shape[-1] / reference.shape[-1]
    if wants_preview:
        p._noise_calibration_preview = preview.draw(originals, pictures.shape[-2:], cutoff / scale, p.tiling)
    if colours:
        window = colour_window(scale, cutoff, job.values[HOLD.key])
        for index, (picture, original) in enumerate(zip(pictures.split(1), originals.split(1), strict=True)):
            where = None if region is None else region[index % len(region)][None]
            picture.copy_(restore_colours(2 * picture - 1, original, window, p.tiling, where).add_(1).div_(2))


class CalibrationScript(FeatureScript):
    feature = CALIBRATION
    txt2img_only = False

    def introduction(self, is_img2img: bool) -> str:
        if is_img2img:
            return "Lets a high denoising strength add detail without changing the picture."
        return "Lets Hires. fix use a high denoising strength without changing the first pass's picture."

    def _is_on(self, p: Any, args: tuple[Any, ...]) -> bool:
        with suppress(SettingError):  # `process` refuses the job
            return self._read(p, args) is not None
        return False

    def setup(self, p: Any, *args: Any) -> None:
        super().setup(p, *args)
        if _is_img2img(p) and self._is_on(p, args):
            hook.once(p.scripts, "before_process", partial(animatediff.start_with_whole_clip, p))
            if selected_script(p):
                hook.once(p.scripts, "run", keep_mask.placing_tiles)

    def validate(self, p: Any, values: Values) -> None:
        mask = keep_mask.read(values)
        looped = selected_script(p) == "Loopback" and self.report(p).counts  # its input is by now resized
        if mask is not None and not looped:
            keep_mask.check_shape(mask, p)

    def process(self, p: Any, *args: Any) -> None:
        if _is_img2img(p) and self._is_on(p, args):
            source.watch_img2img(p)
        super().process(p, *args)

    def process_batch(self, p: Any, *args: Any, **kwargs: Any) -> None:
        super().process_batch(p, *args, **kwargs)
        if not _is_img2img(p) and (job := self.job(p)) and job.outcome is None:
            source.watch_hires_pass(p)

    def check(self, p: Any) -> None:
        if not _is_img2img(p):
            if not p.enable_hr:
                raise StandDown("Hires. fix is off, and in txt2img only its pass has a picture to keep")
        elif reason := UNFIT_SCRIPTS.get(selected_script(p)):
            raise StandDown(reason)
        elif getattr(p, "_ad_skip_img2img", False):
            raise StandDown("ADetailer is set to skip img2img")
        elif p.mask is not None and p.inpainting_fill != MASKED_CONTENT_ORIGINAL:
            raise StandDown('masked content is not "original", so there is nothing under the mask to keep')
        elif animatediff.uses_freeinit(p):
            raise StandDown("AnimateDiff's FreeInit is on, and makes the noise itself")
        elif (video := animatediff.settings(p)) and not video["is_i2i_batch"]:
            remedy = f'For a clip, choose the script "{CALIBRATED_VIDEO.title}"'
            raise StandDown(f"AnimateDiff mixes noise into a single picture. {remedy}")
        if p.denoising_strength == 0:
            raise StandDown(NO_STEPS)

    def sampler_method(self, p: Any) -> str | None:
        return "sample_img2img" if _is_img2img(p) or p.is_hr_pass else None

    def sample(self, job: Job, call: SamplerCall) -> Tensor:
        _check_input(call)
        schedule, reference = mixing.img2img_schedule(call), call.latent.to(call.x.device)
        iterations, cutoff, hold = (job.values[setting.key] for setting in (ITERATIONS, CUTOFF, HOLD))
        (region, masked), keep, p = _region(job, reference), job.values[KEEP.key], call.p
        mask, clip = both(call.model.nmask, region), bool(animatediff.settings(p))
        target = choose_target(reference, cutoff, hold, partial(_brightness, reference), mask, p.tiling, clip, keep)
        correction = Correction(target, schedule, call.noise.to(call.x.device), call.sigmas, iterations, hold)
        if correction.idle:
            raise StandDown(f"nothing is kept at these settings. Raise {HOLD.label if cutoff else CUTOFF.label}")

        correction.extra_call = Progress(call, self.title(), correction.iterations).extra_call
        facts = {"schedule": schedule.value} | ({KEEP_MASK.key: "used"} if masked else {})
        try:
            result = held_model.sample(call, correction)
        finally:
            if correction.offset is not None:  # an Interrupt's picture is a calibrated one
                job.ran(CUT_SHORT, **facts)
        if correction.offset is None:  # no call had the latent's shape
            job.stand_down("this sampler takes a batch apart. Set Batch size to 1, or choose another sampler")
            return result
        job.ran(_summary(job.values, masked) if correction.held_steps else NOT_HELD, **facts)
        job.finish = partial(_finish, job, reference, correction.held_steps > 0 and keep != SHAPES_ONLY, region)
        return result

    def postprocess_batch(self, p: Any, *args: Any, **kwargs: Any) -> None:
        if (job := self.job(p)) and job.finish:
            finish, job.finish = job.finish, None
            finish(kwargs["images"])
        super().postprocess_batch(p, *args, **kwargs)

    def postprocess(self, p: Any, processed: Any, *args: Any) -> None:
        super().postprocess(p, processed, *args)
        preview.hand_over(p, processed)
