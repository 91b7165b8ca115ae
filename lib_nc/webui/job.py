"""One feature's part in one batch: its settings, and what the user is told about it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..setting_types import Feature, Values
from . import infotext


class StandDown(Exception):
    """The job has to run plain. The message tells the user why."""


@dataclass
class Job:
    feature: Feature
    values: Values
    p: Any
    status: str | None = None
    """What happened, once the sampler has run or we have stood down."""
    sampler: Any = None
    """The sampler that we have stepped into."""
    kept: Tensor | None = None
    """The latent that the preview shows."""

    def write_infotext(self, **facts: str) -> None:
        self.p.extra_generation_params[self.feature.title] = infotext.write({**self.values, **facts})

    def drop_infotext(self) -> None:
        self.p.extra_generation_params.pop(self.feature.title, None)

    def ran(self, summary: str, **facts: str) -> None:
        self.write_infotext(**facts)
        self.status = summary
        prefix = f"{self.feature.title}: "
        # A job of many batches, tiles or cells shows the latest line, not one for each.
        for line in [line for line in self.p.comments if line.startswith(prefix)]:
            del self.p.comments[line]
        self.p.comment(prefix + summary)

    def stand_down(self, reason: object) -> None:
        self.drop_infotext()
        self.status = f"did not run: {reason}."
        line = f"{self.feature.title} {self.status}"
        if line not in self.p.comments:
            print(line)
        self.p.comment(line)


def count_calls(count: int) -> str:
    return f"{count} extra model call{'' if count == 1 else 's'}"
