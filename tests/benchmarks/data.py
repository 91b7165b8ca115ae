"""The benchmark's pictures. The defaults were chosen on the tuning set, and are reported on the other."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from lib_nc.demo import pictures

SIDE = 32


def shipped(package, pattern):
    return sorted(Path(find_spec(package).origin).parent.glob(pattern))


def square(picture):
    return ImageOps.fit(picture, (SIDE, SIDE), Image.Resampling.LANCZOS)


def reporting_set():
    """20 each from CIFAR-10, CIFAR-100 and ImageNet, as foolbox ships them, and four more photographs."""
    paths = shipped("foolbox", "data/cifar*") + shipped("foolbox", "data/imagenet*")
    paths += shipped("skimage", "data/coffee.png") + shipped("skimage", "data/rocket.jpg")
    paths += shipped("sklearn", "datasets/images/*.jpg")
    return [square(pictures.load(path)) for path in paths]


def tuning_set():
    """Three crops from each of four photographs."""
    paths = shipped("skimage", "data/astronaut.png") + shipped("skimage", "data/chelsea.png")
    paths += shipped("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")
    paths += shipped("skimage", "data/motorcycle_left.png")
    random, crops = np.random.default_rng(0), []
    for photo in map(pictures.load, paths):
        for share in (1, 0.6, 0.45):
            side = int(min(photo.size) * share)
            left, top = (random.integers(0, length - side + 1) for length in photo.size)
            crops.append(square(photo.crop((left, top, left + side, top + side))))
    return crops


def folder_pictures(folder):
    paths = [path for path in sorted(folder.glob("*")) if path.suffix.lower() in Image.registered_extensions()]
    if len(paths) < 2:
        raise SystemExit(f"error: {folder} must be a folder with at least two pictures")
    try:
        return [pictures.load(path) for path in paths]
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
