"""A neighbour that scales the noise level in place before each model call, as Detail Daemon does."""

import gradio as gr

from . import Script, script_callbacks

factor = 1


def scale(params):
    if factor != 1:
        params.sigma *= factor


class LevelScaler(Script):
    def title(self):
        return "Level scaler"

    def show(self, is_img2img):
        return True

    def ui(self, is_img2img):
        return [gr.State(1)]

    def process(self, p, value):
        global factor
        factor = value


script_callbacks.on_cfg_denoiser(scale)
