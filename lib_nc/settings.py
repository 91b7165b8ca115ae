"""Every setting, declared once. Controls, API arguments, infotext, axes, flags and Python defaults follow."""

from .setting_types import Feature, Setting, Values


def _defaults(*settings: Setting) -> Values:
    return {setting.key: setting.default for setting in settings}


ITERATIONS = Setting(
    "iterations",
    "Iterations",
    1,
    "Corrections before sampling starts, one model call each. More adds contrast. (N in the paper)",
    maximum=10,
)
CUTOFF = Setting(
    "cutoff",
    "Cutoff",
    0.5,
    "How much of the input stays. Low keeps only layout and colours; high keeps small shapes too. (ν in the paper)",
)
HOLD = Setting(
    "hold",
    "Hold",
    0.7,
    "The share of the steps that go on correcting, at no cost. Higher stays closer to the input. (0 in the paper)",
)
PREVIEW = Setting(
    "preview",
    "Show what the cutoff keeps",
    False,
    "Adds a picture to the gallery: the part of the input that stays.",
)

PAPER_CALIBRATION: Values = {"iterations": 3, "cutoff": 0.5, "hold": 0.0}
CALIBRATION = Feature(
    "Noise Calibration",
    (ITERATIONS, CUTOFF, HOLD, PREVIEW),
    {
        "Keep the picture": _defaults(ITERATIONS, CUTOFF, HOLD),
        "Keep the layout": {"iterations": 1, "cutoff": 0.2, "hold": 0.5},
        "Keep all but fine texture": {"iterations": 1, "cutoff": 0.8, "hold": 0.85},
        "Paper": PAPER_CALIBRATION,
    },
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
    "How much of the draft enters the noise. 0 is plain noise. (cos θ in the paper)",
    advanced=True,
)
MIDDLE_TIMESTEP = Setting(
    "middle_timestep",
    "Middle timestep",
    321,
    "Where a draft stops. Lower gives a more finished draft. (t in the paper)",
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
    "Higher takes smaller shapes from the draft. (d_s)",
    minimum=0.01,
    advanced=True,
)
TEMPORAL_STOP = Setting(
    "temporal_stop",
    "Temporal stop frequency",
    0.25,
    "Higher takes faster motion from the draft. (d_t)",
    minimum=0.01,
    advanced=True,
)
SEARCH_STEPS = Setting(
    "search_steps",
    "Search steps",
    4,
    "Model calls per draft, on average. More makes the draft more exact. (16 in the paper)",
    minimum=1,
    maximum=100,
    advanced=True,
)
SOLVER = Setting(
    "solver",
    "Search solver",
    "Fast",
    "Fast needs about a quarter of the steps. (DDIM in the paper)",
    choices=("Fast", "DDIM"),
    advanced=True,
)

PAPER_SEARCH_STEPS = 16
_PRIOR = (PASSES, COS_THETA, MIDDLE_TIMESTEP, FILTER, SPATIAL_STOP, TEMPORAL_STOP, SEARCH_STEPS, SOLVER)
FREQPRIOR = Feature(
    "FreqPrior",
    _PRIOR,
    {
        "Standard": _defaults(*_PRIOR),
        "Quickest": {**_defaults(*_PRIOR), "passes": 1},
        "Paper": {**_defaults(*_PRIOR), "search_steps": PAPER_SEARCH_STEPS, "solver": "DDIM"},
    },
)
