"""The benchmark's pictures."""

from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageOps

from lib_nc.demo import pictures


def shipped(package, pattern):
    return sorted(Path(find_spec(package).origin).parent.glob(pattern))


def middle(picture, side):
    """A square from the middle, at the picture's own resolution if it is large enough."""
    if min(picture.size) < side:
        return ImageOps.fit(picture, (side, side))
    left, top = ((length - side) // 2 for length in picture.size)
    return picture.crop((left, top, left + side, top + side))


def own_photos():
    """Two that may be shown: a cat by Stefan van der Walt and a cup by Rachel Michetti, both CC0."""
    return [pictures.load(path) for path in (pictures.SAMPLE, *shipped("skimage", "data/coffee.png"))]


def folder_pictures(folder):
    paths = [path for path in sorted(folder.glob("*")) if path.suffix.lower() in Image.registered_extensions()]
    if len(paths) < 2:
        raise SystemExit(f"error: {folder} must be a folder with at least two pictures")
    try:
        return [pictures.load(path) for path in paths]
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
