"""Noise Calibration (arXiv 2407.10285) and FreqPrior (arXiv 2502.03496) for any k-diffusion denoiser."""

from .core.calibration import calibrate_noise
from .core.freqprior import freqprior_noise, refine_noise
from .core.img2img import sample_calibrated

__all__ = ["calibrate_noise", "freqprior_noise", "refine_noise", "sample_calibrated"]
