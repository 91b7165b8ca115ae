"""One feature's part in one batch: its settings, its infotext and how it went."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from modules import shared
from torch import Tensor

from ..setting_types import Feature, Values
from . import infotext
from .report import Outcome

CUT_SHORT = "was stopped early, so the result is unfinished"


class StandDown(Exception):
    """The job has to run plain. The message tells the user why."""


def selected_script(p: Any) -> str:
    """The title of what is chosen under "Script", if anything."""
    index = p.script_args[0]  # an API request's infotext puts a text here, which runs nothing
    return p.scripts.selectable_scripts[index - 1].title() if index and isinstance(index, int) else ""


def stopped() -> bool:
    return shared.state.interrupted or shared.state.skipped


@dataclass
class Job:
    feature: Feature
    values: Values
    p: Any
    outcome: Outcome | None = None
    sampler: Any = None
    """The sampler that we have stepped into."""
    finish: Callable[[Tensor], None] | None = None
    """What is left to do to the decoded pictures."""

    @property
    def _unfinished_key(self) -> str:
        return f"{self.feature.title} stopped"

    def write_infotext(self, **facts: str) -> None:
        self.drop_infotext()
        stored = {setting.key: self.values[setting.key] for setting in self.feature.settings}
        self.p.extra_generation_params[self.feature.title] = infotext.write(stored | facts)

    def drop_infotext(self) -> None:
        for key in (self.feature.title, self._unfinished_key):
            self.p.extra_generation_params.pop(key, None)

    def ran(self, summary: str, **facts: str) -> None:
        self.write_infotext(**facts)
        self.outcome = Outcome(True, summary)

    def stand_down(self, reason: object) -> Outcome:
        self.drop_infotext()
        self.outcome = Outcome(False, str(reason))
        return self.outcome

    def unfinished(self, reason: str) -> None:
        """Until `ran` is called, an Interrupt saves work of ours. The file has to say so too."""
        self.stand_down(reason)
        self.p.extra_generation_params[self._unfinished_key] = "only a draft"
