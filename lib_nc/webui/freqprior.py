"""FreqPrior in the first pass of an AnimateDiff job."""

from __future__ import annotations

import zlib
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.freqprior import freqprior_noise
from ..core.schedule import Schedule, read_level, step_at
from ..settings import COS_THETA, FREQPRIOR, MIDDLE_TIMESTEP, PASSES, SEARCH_STEPS
from . import animatediff, mixing
from .job import CUT_SHORT, Job, StandDown
from .progress import Progress
from .sampling import SamplerCall
from .script import FeatureScript

LAST_TIMESTEP = 999
# Hosts stand in for zero terminal SNR with a sigma of about 4500. Ordinary schedules end below 200.
PURE_NOISE_SIGMA = 1000


def _generator(seed: int) -> torch.Generator:
    """Our own stream, alike on every device. The seed itself would repeat the first frame's noise."""
    return torch.Generator().manual_seed(zlib.crc32(f"FreqPrior {seed}".encode()))


def _denoise(call: SamplerCall, progress: Progress, x: Tensor, level: Tensor) -> Tensor:
    """The host's guided model as a VE denoiser, at the point of the run that has this noise level."""
    sigma = read_level(level)
    if call.by_timestep:
        level = torch.full_like(level, int((call.model_sigmas - sigma).abs().argmin()))
        x = x * Schedule.VP.weights(sigma)[0]
    with progress.extra_call(step_at(call.sigmas, sigma) / len(call.sigmas)):
        return call.to_estimate(call.model(x, level, **call.options["extra_args"]), x, sigma)


class FreqPriorScript(FeatureScript):
    feature = FREQPRIOR
    txt2img_only = True

    def introduction(self, is_img2img: bool) -> str:
        return "Starts AnimateDiff from noise that already holds the rough layout and motion of a quick draft."

    def missing(self) -> str:
        return "" if animatediff.is_loaded() else animatediff.MISSING

    def check(self, p: Any) -> None:
        if missing := self.missing():
            raise StandDown(missing)
        if not animatediff.settings(p):
            raise StandDown("AnimateDiff is off")
        if animatediff.uses_freeinit(p):
            raise StandDown("AnimateDiff's FreeInit is on. Switch off one of the two")

    def sampler_method(self, p: Any) -> str | None:
        return None if p.is_hr_pass else "sample"

    def sample(self, job: Job, call: SamplerCall) -> Tensor:
        values = dict(job.values)
        if len(call.sigmas) < 2:
            raise StandDown("there are no steps to run")
        if not values[COS_THETA.key]:
            raise StandDown(f"{COS_THETA.label} is 0, which is plain noise")
        top, table = call.sigmas[0], call.model_sigmas
        if top > PURE_NOISE_SIGMA or mixing.model_is_flow():
            raise StandDown("this model or schedule starts from pure noise, so nothing of a draft would get through")
        middle = float(table[round(values.pop(MIDDLE_TIMESTEP.key) / LAST_TIMESTEP * (len(table) - 1))])
        if middle >= top:
            raise StandDown(f"{MIDDLE_TIMESTEP.label} is above where sampling starts. Lower it, or raise the steps")
        scale, calls = mixing.txt2img_scale(call), values[PASSES.key] * values[SEARCH_STEPS.key]

        # An Interrupt returns this. From the first call on it is the draft; until then it must not be the noise.
        call.sampler.last_latent = torch.zeros_like(call.x)
        job.unfinished("it was stopped during its draft. What you see is that rough draft, not a finished video")
        refiner, call.p.refiner_checkpoint_info = call.p.refiner_checkpoint_info, None  # it would not switch back
        try:
            denoiser = partial(_denoise, call, Progress(call, self.title(), calls))
            generator = _generator(call.p.seeds[0])
            prior = freqprior_noise(
                denoiser, call.noise, top, middle, generator=generator, model_sigmas=table, **values
            )
        finally:
            call.p.refiner_checkpoint_info = refiner
        schedule = (Schedule.VP if call.by_timestep else Schedule.VE).value
        job.ran(CUT_SHORT, schedule=schedule)
        result = call.run(x=(scale * prior).to(call.x.dtype))
        job.ran("started the video from a draft of its layout and motion", schedule=schedule)
        return result
