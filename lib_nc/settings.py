"""Every setting, declared once. Controls, API arguments, infotext, axes, flags and Python defaults follow."""

from .setting_types import Feature, Setting, Values


def _defaults(*settings: Setting) -> Values:
    return {setting.key: setting.default for setting in settings}


ITERATIONS = Setting(
    "iterations",
    "Iterations",
    1,
    "Corrections before sampling starts. Each takes as long as a step.",
    maximum=10,
    advanced=True,
)
CUTOFF = Setting(
    "cutoff",
    "Cutoff",
    0.5,
    "How much of the input stays. Low keeps only layout and colours; high keeps small shapes too.",
)
HOLD = Setting(
    "hold",
    "Hold",
    0.7,
    "For how much of the run the input is held. Higher stays closer to it, and takes no longer.",
    advanced=True,
)
PREVIEW = Setting(
    "preview",
    "Show what the cutoff keeps",
    False,
    "This much of the input stays. Everything finer is left to the model.",
)

SHAPES_ONLY = "Shapes only"
KEEP = Setting(
    "keep",
    "Keep",
    "Shapes and colours",
    "With shapes only, the prompt decides the colours and the light.",
    choices=("Shapes and colours", SHAPES_ONLY),
)
KEEP_MASK = Setting(
    "keep_mask",
    "Keep-mask",
    "",
    "Keep only a part. Load your picture here and paint what to keep, or load a greyscale mask: "
    "white keeps, black is left to the prompt.",
)
STROKES = Setting("strokes", "Strokes", "", "What was painted on the keep-mask, where the canvas gives that apart.")

PAPER_CALIBRATION: Values = {"iterations": 3, "cutoff": 0.5, "hold": 0.0}
_KEPT = _defaults(ITERATIONS, CUTOFF, HOLD, KEEP)
CALIBRATION = Feature(
    "Noise Calibration",
    (ITERATIONS, CUTOFF, HOLD, PREVIEW, KEEP),
    {
        "Keep the picture": _KEPT,
        "Keep the layout": _KEPT | {"cutoff": 0.2, "hold": 0.5},
        "Keep all but fine texture": _KEPT | {"cutoff": 0.8, "hold": 0.85},
        "Restyle": _KEPT | {"keep": SHAPES_ONLY},
        "Paper": _KEPT | PAPER_CALIBRATION,
    },
    pictures=(KEEP_MASK, STROKES),
)

PASSES = Setting(
    "passes",
    "Passes",
    2,
    "Quick drafts of the video that shape the starting noise. More commits to the draft more, and costs more.",
    minimum=1,
    maximum=5,
)
COS_THETA = Setting(
    "cos_theta",
    "Draft weight",
    0.8,
    "How much of the draft enters the noise. 0 is plain noise.",
    advanced=True,
)
MIDDLE_TIMESTEP = Setting(
    "middle_timestep",
    "Middle timestep",
    321,
    "Where a draft stops. Lower gives a more finished draft.",
    minimum=1,
    maximum=900,
    advanced=True,
)
FILTER = Setting(
    "filter",
    "Filter",
    "Butterworth",
    "How sharply the kept part ends: Gaussian is the softest, Ideal the hardest.",
    choices=("Butterworth", "Gaussian", "Ideal"),
    advanced=True,
)
SPATIAL_STOP = Setting(
    "spatial_stop",
    "Spatial stop frequency",
    0.25,
    "Higher takes smaller shapes from the draft.",
    minimum=0.01,
    advanced=True,
)
TEMPORAL_STOP = Setting(
    "temporal_stop",
    "Temporal stop frequency",
    0.25,
    "Higher takes faster motion from the draft.",
    minimum=0.01,
    advanced=True,
)
SEARCH_STEPS = Setting(
    "search_steps",
    "Search steps",
    3,
    "Steps for each draft. More makes the draft more exact.",
    minimum=1,
    maximum=100,
    advanced=True,
)
SOLVER = Setting(
    "solver",
    "Search solver",
    "Fast",
    "Fast is DPM++ 2M, which needs few steps. DDIM is the paper's.",
    choices=("Fast", "DDIM"),
    advanced=True,
)

_PRIOR = (PASSES, COS_THETA, MIDDLE_TIMESTEP, FILTER, SPATIAL_STOP, TEMPORAL_STOP, SEARCH_STEPS, SOLVER)
FREQPRIOR = Feature(
    "FreqPrior",
    _PRIOR,
    {
        "Standard": _defaults(*_PRIOR),
        "Quickest": {**_defaults(*_PRIOR), "passes": 1},
        "Paper": {**_defaults(*_PRIOR), "search_steps": 16, "solver": "DDIM"},
    },
)

_DAY = 24 * 60 * 60

VIDEO = Setting("video", "Clip", "", "The path of a video file, or of a folder of numbered frames.")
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
CALIBRATED_VIDEO = Feature("Calibrated Video", (VIDEO, SPACING, START, END, FOLDER_RATE), {})

# These two belong to a model that takes several frames at once. The defaults are AnimateDiff's.
WINDOW = Setting("window", "Window", 16, "Frames that are painted together.", minimum=2, maximum=128)
OVERLAP = Setting("overlap", "Overlap", 4, "Frames over which one window fades into the next.", maximum=64)
