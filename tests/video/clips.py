"""Clips for the tests, made and read with PyAV alone."""

from fractions import Fraction
from itertools import accumulate

import av
import cv2
import numpy as np
from PIL import Image


def scenery(width, height, seed=0):
    """A colourful picture with shapes of every size, which flow can follow."""
    random = np.random.default_rng(seed)

    def layer(cell, channels):
        coarse = random.normal(size=(height // cell + 2, width // cell + 2, channels))
        return np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))

    return (128 + 22 * layer(6, 1) + 20 * layer(12, 1) + 25 * layer(32, 3)).clip(0, 255).astype(np.uint8)


def pan(count, size=(96, 64), step=1, seed=0):
    wide = scenery(size[0] + count * step, size[1], seed)
    return [wide[:, i * step : i * step + size[0]].copy() for i in range(count)]


def write(path, frames, codec="libx264", pix_fmt="yuv420p", gaps=None, tick=Fraction(1, 25), delay=0, **extras):
    """`gaps` are the frames' lengths in ticks. `sound` is a codec, a rate, its start, and the time of its one beep."""
    gaps = gaps or [1] * len(frames)
    with av.open(str(path), "w", container_options=extras.get("muxing")) as file:
        options = {"libx264": {"crf": "10"}, "libx265": {"crf": "10", "x265-params": "log-level=none"}}.get(codec, {})
        video = file.add_stream(codec, 1 / tick / gaps[0], options)
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.bit_rate = pix_fmt, tick, 2_000_000
        for name, value in extras.get("tags", {}).items():
            setattr(encoder, name, value)
        if "turn" in extras:
            video.set_display_rotation(*extras["turn"])
        sound = _beep(file, len(frames) * gaps[0] * tick + delay * tick, *extras["sound"]) if "sound" in extras else []
        for pixels, time in zip(frames, accumulate([delay, *gaps]), strict=False):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=pix_fmt, **extras.get("convert", {}))
            frame.pts, frame.time_base = time, tick
            file.mux(video.encode(frame))
        file.mux([*video.encode(None), *sound])
    return path


def _beep(file, end, codec, rate, start, beep):
    track = file.add_stream(codec, rate, layout="mono")
    times = np.arange(round(start * rate), round(end * rate)) / rate
    wave = 0.5 * np.sin(2 * np.pi * 1000 * times) * ((times >= beep) & (times < beep + 0.1))
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
    frame.sample_rate, frame.pts, frame.time_base = rate, round(start * rate), Fraction(1, rate)
    return [*track.encode(frame), *track.encode(None)]


def read(path):
    """The frames, and their times in seconds."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
    flags = 0x2 | 0x2000 | 0x40000  # swscale without its rounding bias
    return [frame.to_ndarray(format="rgb24", interpolation=flags) for frame in frames], [f.time for f in frames]


def heard(path):
    """When the beep begins, and when the sound ends."""
    with av.open(str(path)) as file:
        frames = list(file.decode(audio=0))
    times = np.concatenate([frame.time + np.arange(frame.samples) / frame.sample_rate for frame in frames])
    wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return times[np.argmax(np.abs(wave) > 0.2)], times[-1]


def distance(a, b):
    return np.abs(np.asarray(a, np.float32) - np.asarray(b, np.float32)).mean()


def unchanged(picture):
    return picture


def never(picture):
    raise AssertionError("sampled")


class Grain:
    """A stand-in model that invents new texture at every call."""

    def __init__(self, strength=10):
        self.strength, self.random, self.given = strength, np.random.default_rng(0), []

    def __call__(self, picture):
        self.given.append(np.asarray(picture))
        noise = cv2.GaussianBlur(self.random.normal(size=picture.size[::-1]), (0, 0), 0.7)
        return Image.fromarray(
            (self.given[-1] + (self.strength * noise / noise.std())[..., None]).clip(0, 255).astype("uint8")
        )
