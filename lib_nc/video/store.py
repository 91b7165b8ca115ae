"""What has been sampled, kept on disk until its job is complete."""

import hashlib
import shutil
from pathlib import Path

import cv2
import numpy as np

from .pixels import Array


class Store:
    """One lossless picture for each keyframe or window, in a hidden folder that is named after the job."""

    def __init__(self, parent: Path, job: str) -> None:
        self.folder = parent / f".unfinished-{hashlib.sha256(job.encode()).hexdigest()[:16]}"

    def load(self, index: int) -> Array | None:
        path = self.folder / f"{index}.png"
        data = np.fromfile(path, np.uint8) if path.exists() else np.empty(0)
        # A file that a kill or a full disk cut short does not decode, and is sampled again.
        return cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None

    def save(self, index: int, pixels: Array) -> None:
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{index}.png").write_bytes(cv2.imencode(".png", pixels)[1].tobytes())

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
