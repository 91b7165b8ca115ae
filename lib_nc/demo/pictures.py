"""Picture files to tensors in -1..1, and back to a labelled sheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from ..picture_files import as_shown

SAMPLE = Path(__file__).with_name("sample.jpg")
GAP, LABEL_HEIGHT = 6, 26


def load(path: Path) -> Image.Image:
    return as_shown(Image.open(path), "white")


def shrink(picture: Image.Image, long_side: int) -> Image.Image:
    width, height = (max(8, round(side * long_side / max(picture.size) / 8) * 8) for side in picture.size)
    return ImageOps.fit(picture, (width, height), Image.Resampling.LANCZOS)


def soften(picture: Image.Image) -> Image.Image:
    """Halve and enlarge again, which leaves detail for img2img to add."""
    return picture.resize((picture.width // 2, picture.height // 2)).resize(picture.size)


def to_tensor(*pictures: Image.Image) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(picture) for picture in pictures])).permute(0, 3, 1, 2) / 127.5 - 1


def to_picture(x: Tensor) -> Image.Image:
    return Image.fromarray(((x.clamp(-1, 1) + 1) * 127.5).round().byte().permute(1, 2, 0).numpy())


def sheet(labels: Sequence[str], rows: Sequence[Sequence[Tensor]], cell: int = 288) -> Image.Image:
    """Lay out rows of [3, height, width] pictures under their columns' labels."""
    tiles = [[ImageOps.contain(to_picture(x), (cell, cell)) for x in row] for row in rows]
    height = LABEL_HEIGHT + sum(row[0].height + GAP for row in tiles)
    page = Image.new("RGB", (GAP + len(labels) * (cell + GAP), height), "white")
    for column, label in enumerate(labels):
        left, top = GAP + column * (cell + GAP), LABEL_HEIGHT
        ImageDraw.Draw(page).text((left, 4), label, fill="black", font=ImageFont.load_default(16))
        for row in tiles:
            page.paste(row[column], (left, top))
            top += row[0].height + GAP
    return page
