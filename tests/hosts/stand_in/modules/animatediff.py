"""As much of AnimateDiff as we look at: frames are the batch, and its one argument holds its settings."""

from types import SimpleNamespace

import gradio as gr

from . import Script


class AnimateDiffScript(Script):
    def title(self):
        return "AnimateDiff"

    def show(self, is_img2img):
        return True

    def ui(self, is_img2img):
        return [
            gr.Checkbox(
                label="Enable AnimateDiff", interactive=True, elem_id=f"{'img' if is_img2img else 'txt'}2img-ad-enable"
            )
        ]

    def before_process(self, p, settings):
        if settings:
            p.script_args[self.args_from] = SimpleNamespace(**{"is_i2i_batch": False} | settings)
            p.extra_generation_params["AnimateDiff"] = f"closed_loop: {settings.get('closed_loop', 'R-P')}"
            p.batch_size = settings["video_length"] or settings["batch_size"]
            if settings.get("is_i2i_batch"):
                p.init_images = p.init_images[: p.batch_size]
