"""The line under the result, which sums up a whole job: all its batches, files, tiles or cells."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple
from weakref import WeakSet

from ..setting_types import Feature

STOPPED = "the job was stopped before its turn"


class Outcome(NamedTuple):
    ran: bool
    text: str
    """What was done, or why nothing was."""


class Report:
    def __init__(self, feature: Feature) -> None:
        self.feature, self.unit = feature, "pictures"
        self.asked = False
        """The feature was switched on for at least a part of the job."""
        self.counts: Counter[Outcome] = Counter()
        self._results: WeakSet[Any] = WeakSet()

    def add(self, outcome: Outcome, count: int, unit: str) -> None:
        if self.asked and not outcome.ran and outcome not in self.counts:
            print(f"{self.feature.title} did not run: {outcome.text}.")
        self.counts[outcome] += count
        self.unit = unit

    @property
    def status(self) -> str:
        done, reasons = ({o.text: n for o, n in self.counts.items() if o.ran is ran} for ran in (True, False))
        if not done:
            return f"did not run: {'. Also, '.join(reasons) or STOPPED}."
        summary, count, total = f"{'. It also '.join(done)}.", sum(done.values()), self.counts.total()
        if total == 1:
            return summary
        left_out = "".join(f" It did not run on {n}: {reason}." for reason, n in reasons.items())
        return f"ran on {count} of {total} {self.unit}, and {summary}{left_out}"

    def publish(self, result: Any) -> None:
        """Bring this result and the earlier ones up to date: the Batch tab returns its first file's."""
        if not self.asked:
            return
        self._results.add(result)
        title, status = self.feature.title, self.status
        for each in self._results:
            others = [line for line in each.comments.splitlines() if not line.startswith(f"{title} ")]
            each.comments = "".join(f"{line}\n" for line in (*others, f"{title} {status}"))
            # The API leaves comments out of its answer. This copy reaches its `info`, and no picture's infotext.
            each.extra_generation_params = each.extra_generation_params | {f"{self.feature.slug}_status": status}
