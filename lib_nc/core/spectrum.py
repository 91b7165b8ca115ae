"""Frequency masks and FFT filtering. Frequencies are scaled so that each axis's Nyquist frequency is 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from .schedule import working_dtype

BUTTERWORTH_ORDER = 4
MASKS_KEPT = 8
# A held band fades out over this share of its width: a hard edge, applied late, leaves ripples.
TAPER = 0.2


@lru_cache(maxsize=MASKS_KEPT)
def fft_device(device: torch.device) -> torch.device:
    """Where to run FFTs for a tensor on `device`.

    Trying one is no test: DirectML kills the process. ZLUDA poses as CUDA, but has no cuFFT.
    """
    if device.type == "cuda" and "ZLUDA" not in torch.cuda.get_device_name(device):
        return device
    return torch.device("cpu")


def _distance_squared(sizes: Sequence[int], stops: Sequence[float]) -> Tensor:
    """The sum of (frequency / stop)² over the axes, on the grid of a real FFT."""
    total = torch.zeros((), dtype=torch.float64, device="cpu")
    for size, stop in zip(sizes, stops, strict=True):
        bins = torch.arange(size, dtype=torch.float64, device="cpu")
        total = total[..., None] + (2 * torch.minimum(bins, size - bins) / size / stop) ** 2
    return total[..., : sizes[-1] // 2 + 1]


@lru_cache(maxsize=MASKS_KEPT)
def radial_mask(size: tuple[int, ...], cutoff: float, taper: float, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Passes radii below `cutoff`, fading out over the last `taper` share of the way there.

    It includes the inverse FFT's factor, which saves a pass over the latent.
    """
    radius = _distance_squared(size, (1, 1)).sqrt()
    mask = (radius < cutoff).double()
    if taper and cutoff:
        mask *= (math.pi / 2 * ((1 - radius / cutoff) / taper).clamp(0, 1)).sin() ** 2
    return (mask / math.prod(size)).to(device, dtype)


@lru_cache(maxsize=MASKS_KEPT)
def video_mask(
    size: tuple[int, ...],
    kind: str,
    spatial_stop: float,
    temporal_stop: float,
    device: torch.device,
    dtype: torch.dtype,
) -> Tensor:
    """FreqPrior's low-pass mask for a video of `size` = (frames, height, width)."""
    d2 = _distance_squared(size, (temporal_stop, spatial_stop, spatial_stop))
    if kind == "Butterworth":
        mask = 1 / (1 + d2**BUTTERWORTH_ORDER)
    elif kind == "Gaussian":
        mask = (-d2 / 2).exp()
    else:
        mask = d2 <= 1
    return mask.to(device, dtype)


def _spectrum(x: Tensor) -> Tensor:
    device, dtype = fft_device(x.device), working_dtype(x)
    return torch.fft.rfft2(x if (device, dtype) == (x.device, x.dtype) else x.to(device).to(dtype))


def low_pass(x: Tensor, cutoff: float, taper: float = 0.0) -> Tensor:
    """Keep the low spatial frequencies of each frame and channel. The result is at least float32."""
    size, spectrum = x.shape[-2:], _spectrum(x)
    spectrum *= radial_mask(size, cutoff, taper, spectrum.device, spectrum.dtype)
    return torch.fft.irfft2(spectrum, s=size, norm="forward").to(x.device)


def soft_low_pass(x: Tensor, cutoff: float, tiling: bool = False) -> Tensor:
    """The same with a soft edge. An FFT joins opposite borders, so unless x tiles, it is mirrored at them."""
    if tiling:
        return low_pass(x, cutoff, TAPER)
    height, width = x.shape[-2:]
    for axis in (-2, -1):
        x = torch.cat([x, x.flip(axis)], axis)
    return low_pass(x, cutoff, TAPER)[..., :height, :width]
