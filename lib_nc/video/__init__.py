"""Steady video from any picture enhancer. This package knows neither host nor model, and needs PyAV and OpenCV."""

from .enhance import enhance_video, enhance_windows
from .outcome import Progress, Result, UnfinishedError, VideoError
from .source import Clip, open_clip

__all__ = [
    "Clip",
    "Progress",
    "Result",
    "UnfinishedError",
    "VideoError",
    "enhance_video",
    "enhance_windows",
    "open_clip",
]
