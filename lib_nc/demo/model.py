"""A small trained diffusion model as a k-diffusion denoiser."""

import numpy as np
import torch
from torch import Tensor

MODEL_ID = "google/ddpm-cifar10-32"


class TrainedDenoiser:
    """`denoiser(x, sigma)` returns x0, for RGB pictures in -1..1 whose sides are multiples of 8."""

    def __init__(self, dtype: torch.dtype = torch.float32) -> None:
        from diffusers import DDPMScheduler, UNet2DModel  # takes seconds, so bad input is refused first

        self.device, self.dtype = torch.device("cuda" if torch.cuda.is_available() else "cpu"), dtype
        unet = UNet2DModel.from_pretrained(MODEL_ID, torch_dtype=dtype)
        self.unet = unet.to(self.device, memory_format=torch.channels_last)
        self.sigmas = (1 / DDPMScheduler.from_pretrained(MODEL_ID).alphas_cumprod - 1).sqrt()

    def timestep(self, sigma: float) -> float:
        return float(np.interp(np.log(sigma), self.sigmas.log().numpy(), np.arange(len(self.sigmas))))

    def even_sigmas(self, start: float, steps: int) -> Tensor:
        """Levels on evenly spaced timesteps, from `start` down to the lowest, and then zero."""
        timesteps = np.linspace(self.timestep(start), 0, steps)
        levels = np.interp(timesteps, np.arange(len(self.sigmas)), self.sigmas.numpy())
        return torch.tensor([*levels, 0], dtype=torch.float32)

    @torch.no_grad()
    def __call__(self, x: Tensor, sigma: Tensor) -> Tensor:
        level = float(sigma[0])
        scaled = (x / (1 + level**2) ** 0.5).to(self.device, self.dtype, memory_format=torch.channels_last)
        noise = self.unet(scaled, torch.tensor([self.timestep(level)], device=self.device)).sample
        return x - level * noise.to(x)
