"""The two public calls."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from ..settings import END, OVERLAP, SPACING, START, WINDOW
from .excerpt import cut
from .job import EnhanceMany, Job, Method
from .keyframes import Keyframes
from .outcome import Progress, Result, VideoError, checked, reason
from .paths import claim
from .source import Clip, open_clip
from .store import Store
from .windows import Windows

PathLike = str | os.PathLike[str]


def enhance_video(
    source: PathLike | Clip,
    target: PathLike,
    enhance: Callable[[Image.Image], Image.Image],
    *,
    spacing: int = SPACING.default,
    **options: Any,
) -> Result:
    """Write `source` to the MP4 `target` as if `enhance` had been run on every frame, but steadier and sooner.

    `enhance` is called on this thread, for keyframes at most `spacing` frames apart. It may return any one size.
    If `target` exists, a numbered name is taken. The `options` are:

    start, end  The part to do, in seconds. An end of 0 is the clip's end.
    text        Stored as the MP4's comment. A function is asked for it after the first keyframe.
    progress    Called on this thread with a `Progress`, at the start and after each keyframe.
    stop        Asked before and after each keyframe. True ends the job, with a playable clip of what was done.
    resume      A string that changes whenever `enhance` would. Keyframes are then kept beside `target` until the
                job is complete, and the same job does not sample them again.

    Raises VideoError before any sampling, and UnfinishedError after.
    """
    method = Keyframes(checked(SPACING, spacing))
    return _run(method, source, target, lambda pictures: [enhance(pictures[0])], **options)


def enhance_windows(
    source: PathLike | Clip,
    target: PathLike,
    enhance: EnhanceMany,
    *,
    window: int = WINDOW.default,
    overlap: int = OVERLAP.default,
    **options: Any,
) -> Result:
    """Like `enhance_video`, but `enhance` takes a list of up to `window` consecutive frames and returns as many.

    Each window shares `overlap` frames with the next, and fades into it over them.
    """
    window, overlap = checked(WINDOW, window), checked(OVERLAP, overlap)
    if 2 * overlap > window:
        raise VideoError(f"overlap must be at most half of the window of {window}, not {overlap}")
    return _run(Windows(window, overlap), source, target, enhance, **options)


def _run(
    method: Method[Any],
    source: PathLike | Clip,
    target: PathLike,
    enhance: EnhanceMany,
    *,
    start: float = START.default,
    end: float = END.default,
    text: str | Callable[[], str] = "",
    progress: Callable[[Progress], object] = lambda _: None,
    stop: Callable[[], bool] = lambda: False,
    resume: str | None = None,
) -> Result:
    clip = source if isinstance(source, Clip) else open_clip(source)
    excerpt = cut(clip, start, end, stop)
    if excerpt is None:
        return Result(None, 0, clip.frames, 0, 0)
    try:
        path = claim(Path(target))
    except OSError as error:
        raise VideoError(f"cannot write {target}: {reason(error)}") from error
    store = None if resume is None else Store(path.parent, repr((resume, method, excerpt.identity())))
    return Job(enhance, store, progress, stop).run(method, excerpt, path, text if callable(text) else lambda: text)
