"""What Calibrated Video itself costs in time and memory, with the model left out."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np

from lib_nc.video import enhance_video
from lib_nc.video.writer import ENCODING

from .report import table

SIZES = {"720p": (1280, 720), "1080p": (1920, 1080)}
FRAMES, ROUNDS = 49, 3
MEMORY_SIZE = (640, 360)
SAMPLING = 3.0  # seconds that the stand-in for a GPU waits for each keyframe


def transcode(frames, target, size):
    with av.open(str(target), "w") as file:
        video = file.add_stream("libx264", 25, ENCODING)
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.thread_type = "AUTO"
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 25), 0
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
    return target


def decoded(path):
    with av.open(str(path)) as file:
        file.streams.video[0].codec_context.thread_type = "AUTO"
        yield from file.decode(video=0)


def timed(function, *args):
    """Seconds of CPU, seconds on the clock, and the function's result."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = function(*args)
    return time.process_time() - cpu, time.perf_counter() - wall, result


def waiting(picture):
    time.sleep(SAMPLING)
    return picture


def both(source, folder, size):
    plain = timed(transcode, decoded(source), folder / "copy.mp4", size)
    return plain[:2], timed(enhance_video, source, folder / "ours.mp4", lambda picture: picture)[:2]


def cost(footage, folder):
    rows = []
    for name, size in SIZES.items():
        source = transcode(islice(decoded(footage), FRAMES), folder / f"{name}.mp4", size)
        plain, ours = np.median([both(source, folder, size) for _ in range(ROUNDS)], axis=0)
        _, wall, result = timed(enhance_video, source, folder / "ours.mp4", waiting)
        shown = [f"{ours[i]:.1f} / {plain[i]:.1f} s = {ours[i] / plain[i]:.1f}" for i in (0, 1)]
        rows.append([name, *shown, f"{wall - result.sampled * SAMPLING:.1f} s of {wall:.1f} s"])
    header = [f"{FRAMES} frames", "CPU time", "Wall time", f"Not spent sampling, at {SAMPLING:g} s a keyframe"]
    table("Our work, over decoding and encoding alone", header, rows)


def memory_used(source, target):
    before = peak()
    enhance_video(source, target, lambda picture: picture, resume="memory")
    return peak() - before


def peak():
    status = Path("/proc/self/status").read_text()  # getrusage would give the parent process's peak
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def memory(footage, folder):
    rows = []
    for repeats in (1, 10):
        frames = (frame for _ in range(repeats) for frame in islice(decoded(footage), 2 * FRAMES))
        source = transcode(frames, folder / "long.mp4", MEMORY_SIZE)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            used = process.submit(memory_used, source, folder / "ours.mp4").result()
        rows.append([2 * FRAMES * repeats, f"{used:.0f} MB"])
    table("Peak memory of a job at {}×{}".format(*MEMORY_SIZE), ["Frames", "Resident, over that of the imports"], rows)
