"""What we cost beside the model: time and memory, with a denoiser that does next to nothing."""

import math
import statistics
import time
import weakref
from functools import cache, partial

import torch
from diffusers import UNet2DConditionModel
from k_diffusion import sampling
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lib_nc import freqprior_noise, sample_calibrated
from lib_nc.settings import PASSES, SEARCH_STEPS
from tests import exact

from .report import table

STEPS, VIDEO_STEPS = 15, 25
SHAPES = [(1, 4, 64, 64), (1, 4, 128, 128), (1, 4, 256, 256), (16, 4, 96, 96), (256, 4, 96, 96)]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class PeakMemory(TorchDispatchMode):
    """The most bytes held at once by tensors that were made inside the block."""

    def __init__(self):
        super().__init__()
        self.live, self.peak = weakref.WeakKeyDictionary(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        given = {id(x.untyped_storage()) for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)}
        result = func(*args, **(kwargs or {}))
        for storage in (x.untyped_storage() for x in tree_leaves(result) if torch.is_tensor(x)):
            if id(storage) not in given:
                self.live[storage] = storage.nbytes()
        self.peak = max(self.peak, sum(self.live.values()))
        return result


def seconds(job, budget=1.0):
    """The median of as many runs as fit into the budget, after one to warm up."""

    def once():
        start = time.perf_counter()
        float(job().flatten()[0])  # waits for the device
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(math.ceil(budget / min(once(), once()))))


def jobs(shape):
    reference, noise = (exact.randn(*shape, seed=seed).to(DEVICE) for seed in (0, 1))
    sigmas, sampler = sampling.get_sigmas_karras(STEPS, 0.03, 3, device=DEVICE), sampling.sample_dpmpp_2m

    def denoiser(x, sigma):
        return x / (1 + sigma[0] ** 2)

    return (
        lambda: sampler(denoiser, reference + sigmas[0] * noise, sigmas, disable=True),
        lambda: sample_calibrated(partial(sampler, disable=True), denoiser, reference, noise, sigmas),
        lambda: freqprior_noise(denoiser, noise, 25, 1.2, generator=exact.seeded(2)),
    )


@torch.no_grad()
def unet_timer():
    """The seconds of one guided call of a full-width Stable Diffusion 1.5 UNet with random weights, by latent shape."""
    options = {"device": DEVICE, "dtype": torch.float16 if DEVICE == "cuda" else torch.float32}
    with torch.device(DEVICE):
        unet = UNet2DConditionModel(cross_attention_dim=768).to(**options).requires_grad_(False)

    @cache
    def measured(count, *size):
        x, text = torch.randn(2 * count, *size, **options), torch.randn(2 * count, 77, 768, **options)
        return seconds(lambda: unet(x, 500, text).sample)

    def timed(shape):
        if DEVICE == "cpu":  # scaled by the area, which is a lower bound: attention grows faster
            return measured(1, 4, 64, 64) * math.prod(shape) / (4 * 64 * 64)
        window = min(shape[0], 16)
        return measured(window, *shape[1:]) * shape[0] / window

    return timed


def run():
    unet_seconds, rows = unet_timer(), []
    for shape in SHAPES:
        times, peaks, size = [], [], 4 * math.prod(shape)
        for job in jobs(shape):
            times.append(seconds(job))
            with PeakMemory() as memory:
                job()
            peaks.append(memory.peak)
        call = unet_seconds(shape)
        row = ["×".join(map(str, shape)), f"{1000 * call:.0f} ms"]
        costs = (
            (times[1] - times[0], peaks[1] - peaks[0], STEPS + 1),
            (times[2], peaks[2], VIDEO_STEPS + PASSES.default * SEARCH_STEPS.default),
        )
        for spent, held, calls in costs:
            row += [f"{1000 * spent:.1f} ms, {spent / (calls * call):.3%}", f"{held / size:.1f}×"]
        rows.append(row)
    header = [f"{feature}: {what}" for feature in ("Calibration", "FreqPrior") for what in ("time", "memory")]
    name = torch.cuda.get_device_name() if DEVICE == "cuda" else "the CPU"
    table(f"Overhead on {name}", ["Latent", "One UNet call", *header], rows)
