"""What a job tells its caller: progress, the result, a refusal or a failure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..setting_types import Setting, SettingError


class VideoError(ValueError):
    """A source, a target or a setting that is refused. The message is one line that names the cause."""


@dataclass(frozen=True)
class Progress:
    """`frames` of the `total` need no more sampling. There is no estimate until the second keyframe is sampled."""

    frames: int
    total: int
    seconds_left: float | None


@dataclass(frozen=True)
class Result:
    """`path` holds `frames` of the `total`, and is None if there are none. The last two count keyframes or windows."""

    path: Path | None
    frames: int
    total: int
    sampled: int
    reused: int

    @property
    def complete(self) -> bool:
        return self.frames == self.total

    def __str__(self) -> str:
        done = f"{self.frames} of {self.total} frames"
        return f"{done} are in {self.path}" if self.path else f"{done} were written"


class UnfinishedError(RuntimeError):
    """A job failed after it began. `result` says what was saved, and `__cause__` is the failure."""

    def __init__(self, cause: Exception, result: Result) -> None:
        super().__init__(f"stopped by {type(cause).__name__}: {reason(cause)}; {result}")
        self.result = result


def reason(error: Exception) -> str:
    return " ".join(str(getattr(error, "strerror", None) or error).split())


def checked(setting: Setting, value: object) -> Any:
    try:
        return setting.parse(value)
    except SettingError as error:
        raise VideoError(str(error)) from None
