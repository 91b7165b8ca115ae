"""FreqPrior's drafts in few model calls: the paper's DDIM run, on estimates interpolated from a few of its levels.

Without guidance, estimates change slowly. Strong guidance spends itself just after the start, and a long first step
would apply it several times over. So the first step is short. How much the first draft's estimates then lose, the
*fade* from 0 to 1, places the other calls and sets how far an estimate is trusted.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..settings import PAPER_SEARCH_STEPS
from .calibration import Denoiser
from .solver import estimate_at

# With this exponent, Karras's spacing is close to that of evenly spaced timesteps.
RHO = -6
ESTIMATES_KEPT = 5
# Keeps the interpolation solvable where levels all but coincide.
NUGGET = 1e-10

# Fitted; docs/benchmarks.md says on what. Pairs hold the values at fade 0 and at fade 1.
# What a lost share adds to the fade's odds: in the first step, for each e-fold of σ, and in each later step.
FIRST_LOSS, LATER_LOSS = 0.78, 0.69
# Calls crowd toward the start by this power, and stand early by this share of the way between two of them.
CROWDING, LEAD = 1.13, (0.0, 1.0)
# The lead in a draft whose first step was kept short, to measure the fade.
LEAD_AFTER_PROBE = (0.7, 1.9)
# An earlier draft places its calls as if it had this many more: under guidance, its beginning is what counts.
UNMADE_CALLS = (0.5, 2.2)
# The e-folds of σ over which estimates settle after the start, and how far one holds, in `_clock`'s logarithm.
SETTLING, REACH = (1.2, 0.011), 2.75
# How an estimate answers a move of the latent: a model follows it, and guidance pushes back.
RESPONSE = (0.4, -1.57)


def _interpolation(known: Tensor, wanted: Tensor) -> Tensor:
    """The weight of each known point at each wanted one: kriging with a Matérn 3/2 kernel.

    Between points it is like a cubic spline. Beyond the last it levels off, where a polynomial would run away.
    """
    distance = (known[:, None] - torch.cat([known, wanted])).abs()
    system = torch.nn.functional.pad((1 + distance) * (-distance).exp(), (1, 0, 1, 0), value=1)
    system.diagonal().add_(NUGGET)
    system[0, 0] = 0  # the first row and column make the weights add up to 1
    return torch.linalg.solve(*system.tensor_split([len(known) + 1], dim=1))[1:]


def _lost_share(previous: Tensor, latest: Tensor) -> float:
    """An unguided estimate only gains content. What the latest has lost of the previous one is spent guidance."""
    return max(0, 1 - float(((previous * latest).sum() / previous.square().sum()).nan_to_num(1, 1, 1)))


class FastSearch:
    """The drafts of one video, each from the level `start` to `end`, in `passes` × `steps` model calls."""

    def __init__(self, start: float, end: float, steps: int, passes: int) -> None:
        self.start, self.end = start, end
        # Earlier drafts only nudge the last, so each hands it a call, if it can.
        earlier = [steps - 1 if steps > 2 else steps] * (passes - 1)
        self._calls_left = [*earlier, steps * passes - sum(earlier)]
        self._ddim_steps: int = max(PAPER_SEARCH_STEPS, self._calls_left[-1])
        levels = [self._level(step) for step in range(self._ddim_steps + 1)]
        self._grid = torch.tensor(levels, dtype=torch.float64, device="cpu")
        self._fade_odds: float | None = None

    def draft(self, denoiser: Denoiser, x: Tensor) -> Tensor:
        """Take the VE latent `x` through the next pass."""
        calls = self._calls_left.pop(0)
        first_draft = self._fade_odds is None
        probing = first_draft and calls > 2
        settled = y = x / self.start  # `settled` is y at the oldest level that is still kept
        levels, estimates, step, sigma = [], [], 0.0, self.start
        for made in range(1, calls + 1):
            levels.append(sigma)
            estimates.append(estimate_at(denoiser, y, sigma))
            if made > 1:
                if first_draft:
                    weight = FIRST_LOSS / math.log(self.start / sigma) if made == 2 else LATER_LOSS
                    self._fade_odds = (self._fade_odds or 0) + weight * _lost_share(*estimates[-2:])
                # The new estimate improves the way that led to it, and so was itself made a little off the path.
                y = self._advance(settled, levels, estimates, sigma).sub_(y)
                estimates[-1] = torch.add(estimates[-1], y, alpha=self._at_fade(*RESPONSE) * sigma)
            step = max(step + 1, self._next_step(made, calls, probing))
            sigma = self.end if made == calls else self._level(step)
            y = self._advance(settled, levels, estimates, sigma)
            if len(levels) == ESTIMATES_KEPT and made < calls:
                settled = self._advance(settled, levels, estimates, levels[1])
                del levels[0], estimates[0]
        return y * self.end

    def _at_fade(self, unguided: float, faded: float) -> float:
        odds = 1 if self._fade_odds is None else self._fade_odds
        return faded + (unguided - faded) / (1 + odds)

    def _next_step(self, made: int, calls: int, probing: bool) -> float:
        """Where among the DDIM steps to call next. Each call takes one, and the others are shared out."""
        if probing and made == 1:
            return 1
        lead = self._at_fade(*(LEAD_AFTER_PROBE if probing else LEAD))
        unmade = self._at_fade(*UNMADE_CALLS) if self._calls_left else 0
        return made + (self._ddim_steps - calls) * ((made - lead) / (calls + unmade - lead)) ** CROWDING

    def _level(self, step: float) -> float:
        return self.start * (1 + step / self._ddim_steps * ((self.end / self.start) ** (1 / RHO) - 1)) ** RHO

    def _clock(self, levels: Tensor) -> Tensor:
        """The way from the start to each level, in units over which an estimate holds."""
        settling = math.exp(self._at_fade(*map(math.log, SETTLING)))
        return ((self.start / levels).log() / settling).log1p() / REACH

    def _advance(self, y: Tensor, levels: Sequence[float], estimates: Sequence[Tensor], to: float) -> Tensor:
        """Run DDIM from the first of `levels` to the level `to`, on estimates interpolated from those at `levels`."""
        known = self._clock(self._grid.new_tensor(levels))
        strides = self._grid.clamp(to, levels[0]).reciprocal().diff()
        weights = _interpolation(known, self._clock(self._grid[:-1])) @ strides
        for estimate, weight in zip(estimates, weights.tolist(), strict=True):
            y = torch.add(y, estimate, alpha=weight)
        return y
