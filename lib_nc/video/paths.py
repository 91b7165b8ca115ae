"""Which files are read, and which name is written."""

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from .outcome import VideoError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")


def local_path(given: str | os.PathLike[str]) -> Path:
    """The file or folder that a person typed or pasted, perhaps with quotes around it."""
    text = os.fspath(given).strip().strip("\"'").strip()
    if not text:
        raise VideoError("no clip was given")
    if re.match(r"\w[\w+.-]+://|[\\/]{2}", text):
        raise VideoError(f"only local files are opened, not a URL or a network share: {text!r}")
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise VideoError(f"there is no file or folder {text!r}")
    return path


def numbered_pictures(folder: Path) -> tuple[Path, ...]:
    """A folder's frames, with 9 before 10."""
    numbers = {
        path: [int(number) for number in re.findall(r"\d+", path.stem)]
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
    }
    if pictures := sorted(filter(numbers.__getitem__, numbers), key=numbers.__getitem__):
        return tuple(pictures)
    raise VideoError(f"{folder} holds no numbered pictures, such as 0001.png")


def claim(target: Path) -> Path:
    """Create `target`, or else the first free one of name-2.mp4, name-3.mp4 and so on."""
    if target.suffix.lower() != ".mp4":
        raise VideoError(f"the result is an MP4, so its name must end in .mp4, unlike {target.name!r}")
    target.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = target.with_stem(f"{target.stem}-{number}") if number > 1 else target
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path
