"""Our extra model calls, as text on the progress bar.

The bar's own counters stay as they are: the Interrupt button, ControlNet and others act on them.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from modules import shared

from .sampling import SamplerCall


class Progress:
    def __init__(self, call: SamplerCall, title: str, extra_calls: int) -> None:
        self.call, self.title, self.extra_calls, self.done = call, title, extra_calls, 0

    @contextmanager
    def extra_call(self, share: float | None = None) -> Iterator[None]:
        """Wrap one model call of ours, made now or as if at `share` of the run."""
        self.done += 1
        before, shared.state.textinfo = shared.state.textinfo, f"{self.title} {self.done}/{self.extra_calls}"
        try:
            with self.call.unnoticed(share):
                yield
        finally:
            shared.state.textinfo = before
