"""Our extra model calls on the progress bar.

The bar is `(job_no + sampling_step / sampling_steps) / job_count`. ControlNet and others schedule themselves by the
two step counters, so those stay true, and for the length of one run we count jobs in model calls instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from modules import shared

from .sampling import SamplerCall


class Progress:
    def __init__(self, call: SamplerCall, title: str, extra_calls: int) -> None:
        self.call, self.title, self.extra_calls, self.done = call, title, extra_calls, 0
        self.before = {name: getattr(shared.state, name) for name in ("job_no", "job_count", "textinfo")}

    def __enter__(self) -> Progress:
        host_callback = self.call.options["callback"]

        def callback(step: dict[str, Any]) -> None:
            host_callback(step)
            total = self.call.model.total_steps
            made = total * (shared.state.sampling_step + 1) // shared.state.sampling_steps
            self._show(self.done + min(made, total - 1))  # the step counters add up to one more

        if self.extra_calls:
            self.call.options["callback"] = callback
        return self

    def __exit__(self, *_error: object) -> None:
        vars(shared.state).update(self.before)
        if self.extra_calls:
            shared.state.sampling_step = shared.state.sampling_steps  # or the bar would step back

    @contextmanager
    def extra_call(self, share: float | None = None) -> Iterator[None]:
        """Wrap one model call of ours, made now or as if at `share` of the run."""
        shared.state.textinfo = f"{self.title} {self.done + 1}/{self.extra_calls}"
        with self.call.unnoticed(share):
            yield
        shared.state.textinfo = self.before["textinfo"]
        shared.total_tqdm.update()  # before `_show`: the console's bar sizes itself from job_count on first use
        if (console_bar := getattr(shared.total_tqdm, "_tqdm", None)) is not None:
            console_bar.total += 1
        self.done += 1
        self._show(self.done)

    def _show(self, calls_made: int) -> None:
        calls = self.extra_calls + self.call.model.total_steps
        job_no, job_count = self.before["job_no"] * calls + calls_made, self.before["job_count"] * calls
        vars(shared.state).update(job_no=job_no, job_count=job_count)
