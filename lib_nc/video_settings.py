"""Calibrated Video's settings, declared once. This file needs neither PyAV nor OpenCV."""

from .setting_types import Setting

_DAY = 24 * 60 * 60

SPACING = Setting(
    "spacing",
    "Frames per keyframe",
    8,
    "Higher is faster and steadier; lower follows the clip more carefully, and 1 paints every frame. "
    "Cuts and fast motion get more keyframes by themselves.",
    minimum=1,
    maximum=24,
)
START = Setting("start", "Start time", 0.0, "Where in the clip to begin, in seconds.", maximum=_DAY)
END = Setting(
    "end", "End time", 0.0, "Where to stop, in seconds. 0 is the clip's end. Try two seconds first.", maximum=_DAY
)
FOLDER_RATE = Setting(
    "folder_rate",
    "Frame rate of a folder",
    24.0,
    "Frames per second for a folder of numbered pictures. A video file keeps its own timing.",
    minimum=1,
    maximum=240,
    advanced=True,
)
VIDEO_SETTINGS = (SPACING, START, END, FOLDER_RATE)

# These two belong to a model that takes several frames at once. The defaults are AnimateDiff's.
WINDOW = Setting("window", "Window", 16, "Frames that are painted together.", minimum=2, maximum=128)
OVERLAP = Setting("overlap", "Overlap", 4, "Frames over which one window fades into the next.", maximum=64)
