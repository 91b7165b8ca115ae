"""Flicker, detail and model calls on real footage, against sampling every frame with one seed."""

from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from tempfile import mkdtemp

import av
import cv2
import numpy as np
import torch
from PIL import Image

from lib_nc.demo import measures, pictures
from lib_nc.settings import CUTOFF, SPACING
from lib_nc.video import enhance_video, enhance_windows, open_clip
from lib_nc.video.keyframes import Keyframes
from tests import exact

from .report import table
from .runs import img2img

# File, frames, and the size that a CPU can afford. No frame is in both sets.
TUNING = [("bikes.mp4", range(14, 46), (96, 40)), ("carphone_pristine.mp4", range(24), (64, 48))]
REPORTING = [
    ("bikes.mp4", range(88, 152), (96, 40)),  # a car rushes past the lens, then a cut
    ("carphone_pristine.mp4", range(64, 112), (64, 48)),
    ("bigbuckbunny.mp4", range(24, 72), (72, 40)),
]
STRENGTH = 0.4
FINER = 4  # the measure's motion comes from the sharp footage at this many times the size, so it is not the method's


def read(path, frames=range(10**9), size=None):
    with av.open(str(path)) as file:
        decoded = (frame.to_image() for frame in islice(file.decode(video=0), frames.start, frames.stop))
        return [picture.resize(size or picture.size, Image.Resampling.LANCZOS) for picture in decoded]


def follower(frame, before):
    """A function that moves a layer from `before` to `frame`, and the pixels for which that is right."""
    grey = [np.asarray(picture.convert("L")) for picture in (frame, before)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*grey, None)
    size = frame.width // FINER, frame.height // FINER
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    places = grid + cv2.resize(flow, size, interpolation=cv2.INTER_AREA) / FINER

    def move(layer):
        return cv2.remap(layer, places, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)

    now, then = (np.asarray(picture.resize(size), np.float32) for picture in (frame, before))
    return move, np.abs(now - move(then)).max(2) < 10


def flicker(results, inputs, followers):
    """The mean change in what was added to the input, along the motion, in 0..255."""
    added = pairwise(np.stack(results).astype(np.float32) - np.stack(inputs))
    changes = [np.abs(now - move(then))[valid] for (then, now), (move, valid) in zip(added, followers, strict=True)]
    return np.concatenate(changes).mean()


def detail(results):
    return measures.high_band_energy(pictures.to_tensor(*results), CUTOFF.default).numpy()


class Enhancer:
    """img2img with one seed. It counts model calls, and answers a picture that it has seen from memory."""

    def __init__(self, model, method):
        self.model, self.method, self.sigmas, self.calls = model, method, model.sigmas, 0
        self.sample = cache(self.sample)

    def __call__(self, x, sigma):
        self.calls += 1
        return self.model(x, sigma)

    def sample(self, size, data):
        reference = pictures.to_tensor(Image.frombytes("RGB", size, data))
        noise = torch.randn(reference.shape, generator=exact.seeded(0))
        return pictures.to_picture(img2img(self, self.method, "DPM++ 2M", STRENGTH, reference, noise)[0])

    def enhance(self, picture):
        return self.sample(picture.size, picture.tobytes())


def by_keyframes(inputs, enhance, spacing):
    """The method's frames before they are encoded, and which of them are keyframes."""
    method, results, keys = Keyframes(spacing), [], []
    for run in method.plan(map(np.asarray, inputs)):
        results += method.paint(run, lambda frames: [np.asarray(enhance(Image.fromarray(frames[0])))])[1]
        keys.append(len(results) - 1)
    return results, keys


def pulse(details, keys):
    """Detail midway between two keyframes, over theirs."""
    spans = [(a, b) for a, b in pairwise(keys) if b - a > 1]
    return sum(details[(a + b) // 2] for a, b in spans) / sum((details[a] + details[b]) / 2 for a, b in spans)


def encoded(inputs, plain, ours, spacing, folder):
    """Both results as they come back from the MP4."""
    (folder / "frames").mkdir()
    for number, picture in enumerate(inputs):
        picture.save(folder / f"frames/{number}.png")
    clip = open_clip(folder / "frames")
    each = enhance_windows(clip, folder / "plain.mp4", lambda frames: [*map(plain.enhance, frames)], overlap=0)
    return read(each.path), read(enhance_video(clip, folder / "ours.mp4", ours.enhance, spacing=spacing).path)


def compare(model, path, frames, size, spacing, folder):
    inputs = [pictures.soften(picture) for picture in read(path, frames, size)]
    followers = [follower(b, a) for a, b in pairwise(read(path, frames, (size[0] * FINER, size[1] * FINER)))]
    plain, ours = Enhancer(model, "plain"), Enhancer(model, "ours")
    baseline, (results, keys) = [*map(plain.enhance, inputs)], by_keyframes(inputs, ours.enhance, spacing)
    row = [f"{path.stem} {frames.start} to {frames.stop - 1}", f"{len(keys)} of {len(frames)}"]
    row += [f"{ours.calls / plain.calls:.2f}", f"{pulse(detail(results) / detail(baseline), keys):.2f}"]
    for theirs, mine in ((baseline, results), encoded(inputs, plain, ours, spacing, folder)):
        before, after = flicker(theirs, inputs, followers), flicker(mine, inputs, followers)
        row += [
            f"{after:.1f} / {before:.1f} = {after / before:.2f}",
            f"{detail(mine).mean() / detail(theirs).mean():.2f}",
        ]
    untouched = enhance_video(folder / "frames", folder / "untouched.mp4", lambda picture: picture)
    row += [f"{flicker(clip, inputs, followers):.1f}" for clip in (read(path, frames, size), read(untouched.path))]
    strips = [np.hstack(clip[::3]) for clip in (inputs, baseline, results)]
    Image.fromarray(np.vstack(strips)).save(folder / "every-third-frame.png")
    return row


def run(model, footage, parts, output, spacing=SPACING.default):
    rows = []
    output.mkdir(exist_ok=True)
    for name, frames, size in parts:
        folder = Path(mkdtemp(prefix=f"{Path(name).stem}-", dir=output))
        rows.append(compare(model, footage / name, frames, size, spacing, folder))
    header = ["Footage", "Keyframes", "Model calls", "Pulse", "Flicker", "Detail", "Flicker in MP4", "Detail in MP4"]
    header += ["Flicker of the sharp original", "Flicker of encoding alone"]
    table("Calibrated keyframes over plain img2img on every frame", header, rows)


def animation(model, path, count=17, side=96):
    """A pan and zoom over the demo's photo. Footage is not committed, so the README shows this."""
    photo = pictures.load(pictures.SAMPLE)
    whole = min(photo.size)
    boxes = np.linspace((0, 0.1, 0.9, 1), (0.16, 0.08, 0.96, 0.88), count) * whole
    inputs = [pictures.soften(photo.resize((side, side), Image.Resampling.LANCZOS, tuple(box))) for box in boxes]
    baseline = [*map(Enhancer(model, "plain").enhance, inputs)]
    results, keys = by_keyframes(inputs, Enhancer(model, "ours").enhance, SPACING.default)
    labels = ("Input", f"Frame by frame: {count} sampled", f"Calibrated Video: {len(keys)} sampled")
    sheets = [
        pictures.sheet(labels, [pictures.to_tensor(*row)], cell=224)
        for row in zip(inputs, baseline, results, strict=True)
    ]
    sheets = [sheet.quantize(64, dither=Image.Dither.NONE) for sheet in sheets]  # small enough for a README
    sheets[0].save(path, save_all=True, append_images=sheets[1:], duration=100, loop=0)
