"""One clip job: progress, stopping, and the result that the host shows."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path
from typing import Any

from modules import errors, processing, shared, ui_tempdir

from ...setting_types import ENABLED, SettingError, Values
from ...settings import CALIBRATED_VIDEO, CALIBRATION, END, SPACING, START, WINDOW
from ...video import Clip, Progress, Result, UnfinishedError, enhance_video, enhance_windows
from .. import animatediff, axes, infotext
from ..job import stopped
from .memo import Memo
from .painter import Painter, result_size

TITLE, SLUG = CALIBRATED_VIDEO.title, CALIBRATED_VIDEO.slug


def _show(progress: Progress) -> None:
    left = progress.seconds_left
    estimate = "" if left is None else f", {timedelta(seconds=round(left))} left"
    shared.state.job_no, shared.state.job_count = progress.frames, progress.total
    shared.state.textinfo = f"{progress.frames} of {progress.total} frames{estimate}"


def _stop() -> bool:
    """A first press of Interrupt only asks a job of many pictures to stop after the current one."""
    return stopped() or shared.state.stopping_generation


def _enhance(painter: Painter, clip: Clip, target: Path, values: Values, memo: Memo) -> Result:
    options: Values = {setting.key: values[setting.key] for setting in (START, END)}
    options |= {"text": lambda: memo.infotext, "progress": _show, "stop": _stop, "resume": f"{memo.key} {memo.seeds}"}
    if not (video := animatediff.settings(painter.p)):
        return enhance_video(clip, target, painter.keyframe, spacing=values[SPACING.key], **options)
    window, overlap = int(video.get("batch_size", WINDOW.default)), int(video.get("overlap", -1))
    overlap = window // 4 if overlap < 0 else min(overlap, window // 2)  # a quarter is AnimateDiff's own default
    return enhance_windows(clip, target, painter.window, window=window, overlap=overlap, **options)


def _status(result: Result, size: tuple[int, int]) -> str:
    if not result.complete:
        return f"was stopped: {result}."
    resumed = " It carried on where the same job had stopped." if result.reused else ""
    return f"made {result.frames} frames of {size[0]}×{size[1]}: {result.path}.{resumed}"


def run_job(p: Any, clip: Clip, values: Values) -> Any:
    size, folder = result_size(clip, p.width, p.height), Path(p.outpath_samples).absolute()
    memo = Memo(p, folder, (clip.path.name, clip.frames, values))
    axes.override(p, CALIBRATION, ENABLED, True)
    p.extra_generation_params |= {"Script": TITLE, TITLE: infotext.write(values)}
    painter = Painter(p, size, memo.save)
    try:
        result = _enhance(painter, clip, folder / f"{clip.path.stem}-calibrated.mp4", values, memo)
        status = _status(result, size)
    except UnfinishedError as error:
        if isinstance(error.__cause__, SettingError):  # the accordion's, which is met before the first keyframe
            raise error.__cause__ from None
        if p.is_api:
            raise
        errors.report(TITLE, exc_info=True)
        result, status = error.result, f"was {error}."
    finally:
        shared.state.textinfo = None
    if result.complete:
        memo.path.unlink(missing_ok=True)
    elif result.frames:
        status += " Press Generate with the same settings to carry on."
    if result.path and not p.is_api:
        ui_tempdir.register_tmp_file(shared.demo, str(result.path))  # lets the page fetch it from any folder

    shown = painter.first or processing.Processed(p, [], p.seed, memo.infotext)
    shown.comments = f"{TITLE} {status}\n{shown.comments}"
    facts = {f"{SLUG}_status": status, f"{SLUG}_path": result.path and str(result.path)}
    shown.extra_generation_params = shown.extra_generation_params | facts
    return shown
