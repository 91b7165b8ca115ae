"""Pictures as people save them: turned by EXIF, with 16 bits, or partly transparent."""

import numpy as np
from PIL import Image, ImageOps


def as_shown(picture: Image.Image, background: str) -> Image.Image:
    """Upright and in RGB, with anything transparent on `background`."""
    picture = ImageOps.exif_transpose(picture) or picture
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", picture.size, background), picture.convert("RGBA")).convert("RGB")
