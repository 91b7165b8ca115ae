"""The life of a job, as both features' always-on scripts go through it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from modules import script_callbacks, scripts
from torch import Tensor

from ..setting_types import Feature, SettingError, Values
from ..settings import CALIBRATED_VIDEO
from . import animatediff, axes, controls, hook
from .job import Job, StandDown, selected_script, stopped
from .report import STOPPED, Report
from .sampling import SamplerCall


def _unit(p: Any) -> str:
    """What the job's batches are made of."""
    script = selected_script(p)
    if script == CALIBRATED_VIDEO.title:
        return "sampled frames"
    return "frames" if animatediff.settings(p) else "tiles" if "upscale" in script.lower() else "pictures"


class FeatureScript(scripts.Script):
    """State lives on the job `p`, never on the script: X/Y/Z plots and ADetailer run copies of a job."""

    feature: ClassVar[Feature]
    txt2img_only: ClassVar[bool]

    def introduction(self, is_img2img: bool) -> str:
        raise NotImplementedError

    def missing(self) -> str:
        """What this WebUI lacks for the feature, if anything."""
        return ""

    def validate(self, p: Any, values: Values) -> None:
        """Raise SettingError if the settings do not go with this job, which is then refused."""

    def check(self, p: Any) -> None:
        """Raise StandDown if the job's own settings rule us out."""
        raise NotImplementedError

    def sampler_method(self, p: Any) -> str | None:
        """The sampler's method to step into for the pass that is about to start, if that pass is ours."""
        raise NotImplementedError

    def sample(self, job: Job, call: SamplerCall) -> Tensor:
        """Run the sampler with the feature, or raise StandDown before the first model call."""
        raise NotImplementedError

    @classmethod
    def register(cls) -> None:
        """Call this from the script's file, which Reload UI runs again after it has dropped all callbacks."""
        script_callbacks.on_before_ui(partial(axes.register, cls.feature, cls.txt2img_only))
        script_callbacks.on_after_component(controls.remember_send_button)
        script_callbacks.on_app_started(lambda *_: cls._restore_control_types())

    @classmethod
    def _restore_control_types(cls) -> None:
        for script in (*scripts.scripts_txt2img.alwayson_scripts, *scripts.scripts_img2img.alwayson_scripts):
            if isinstance(script, cls) and script.controls:
                controls.restore_types(cls.feature, script.controls)

    def title(self) -> str:
        return self.feature.title

    def show(self, is_img2img: bool) -> Any:
        return False if is_img2img and self.txt2img_only else scripts.AlwaysVisible

    def ui(self, is_img2img: bool) -> list[Any]:
        tab = "img2img" if is_img2img else "txt2img"
        inputs = controls.build(self.feature, tab, self.introduction(is_img2img), self.missing())
        self.infotext_fields = controls.paste_fields(self.feature, inputs)
        return inputs

    def job(self, p: Any) -> Job | None:
        return getattr(p, f"_{self.feature.slug}_job", None)

    def _read(self, p: Any, args: tuple[Any, ...]) -> Values | None:
        return self.feature.read(args, axes.overrides(p, self.feature))

    def report(self, p: Any) -> Report:
        return vars(p).setdefault(f"_{self.feature.slug}_report", Report(self.feature))

    def setup(self, p: Any, *_args: Any) -> None:
        """This comes before a script copies the job, so all the copies share one report."""
        self.report(p)
        if selected_script(p):
            hook.once(p.scripts, "run", self._run_script)

    def _run_script(self, run: Callable[..., Any], p: Any, *args: Any) -> Any:
        """A script may build a result of its own, which no callback is shown."""
        result = run(p, *args)
        if result is not None:
            self.report(p).publish(result)
        return result

    def process(self, p: Any, *args: Any) -> None:
        try:
            if values := self._read(p, args):
                self.report(p).asked = True
                self.validate(p, values)
        except SettingError as error:
            hook.refuse(p, error)

    def process_batch(self, p: Any, *args: Any, **_kwargs: Any) -> None:
        if getattr(p, "_ad_inner", False):  # ADetailer's own passes are there to change faces
            return
        job = Job(self.feature, self._read(p, args) or {}, p)
        setattr(p, f"_{self.feature.slug}_job", job)
        job.drop_infotext()  # X/Y/Z cells and batches share it
        try:
            if not job.values:
                raise StandDown("it was switched off")
            self.check(p)
        except StandDown as reason:
            job.stand_down(reason)
        else:
            job.write_infotext()  # only for the "last generation" file, which the host writes before it samples

    def process_before_every_sampling(self, p: Any, *_args: Any, **_kwargs: Any) -> None:
        job = self.job(p)
        if job is None or job.outcome is not None:
            return
        job.drop_infotext()
        method = self.sampler_method(p)
        if method and job.sampler is not p.sampler:  # Forge announces the hires pass twice
            job.sampler = p.sampler
            hook.intercept(p.sampler, method, partial(self._sample_or_stand_down, job))

    def _sample_or_stand_down(self, job: Job, call: SamplerCall) -> Tensor:
        job.sampler = None
        try:
            return self.sample(job, replace(call, model=hook.with_private_levels(call.model)))
        except StandDown as reason:
            job.stand_down(reason)
        return call.run()

    def postprocess_batch(self, p: Any, *_args: Any, **_kwargs: Any) -> None:
        if job := self.job(p):
            outcome = job.outcome or job.stand_down(STOPPED if stopped() else "another extension did the sampling")
            self.report(p).add(outcome, len(p.seeds), _unit(p))

    def postprocess(self, p: Any, processed: Any, *_args: Any) -> None:
        self.report(p).publish(processed)
