"""What we cost beside the model: time and memory, with a denoiser that does next to nothing."""

import time
import weakref
from functools import partial

import torch
from diffusers import UNet2DConditionModel
from k_diffusion import sampling
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lib_nc import freqprior_noise, sample_calibrated
from tests import exact

from .report import table

STEPS = 15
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


def seconds(job, repeats=3):
    def once():
        start = time.perf_counter()
        float(job().sum())  # waits for the device
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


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
def unet_seconds():
    """One guided call of a full-width Stable Diffusion 1.5 UNet with random weights, on one 64 × 64 latent."""
    dtype = torch.float16 if DEVICE == "cuda" else torch.float32
    unet = UNet2DConditionModel(cross_attention_dim=768).to(DEVICE, dtype)
    x, text = (torch.randn(shape, device=DEVICE, dtype=dtype) for shape in ((2, 4, 64, 64), (2, 77, 768)))
    return seconds(lambda: unet(x, 500, text).sample, repeats=2)


def run():
    call, rows = unet_seconds(), []
    for shape in SHAPES:
        times, peaks, size = [], [], 4 * torch.Size(shape).numel()
        for job in jobs(shape):
            times.append(seconds(job))
            with PeakMemory() as memory:
                job()
            peaks.append(memory.peak)
        whole_job = STEPS * call * size / (4 * 4 * 64 * 64)  # a lower bound: attention grows faster than the area
        row = ["×".join(map(str, shape))]
        for spent, held in ((times[1] - times[0], peaks[1] - peaks[0]), (times[2], peaks[2])):
            row += [f"{1000 * spent:.0f} ms, {spent / whole_job:.4%}", f"{held / 2**20:.1f} MiB, {held / size:.1f}×"]
        rows.append(row)
    header = [f"{feature}: {what}" for feature in ("Calibration", "FreqPrior") for what in ("time", "memory")]
    table(f"Overhead on {DEVICE}, where one UNet call takes {call:.2f} s", ["Latent", *header], rows)
