"""Between a file's frames and the upright RGB arrays that the method works on."""

from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]  # width and height

# Colour codes of ITU-T H.273, which FFmpeg uses.
BT709, UNTAGGED, BT601 = 1, 2, 6
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
HD_HEIGHT = 720  # players take an untagged clip for BT.709 from here up, and for BT.601 below
# swscale's BILINEAR, FULL_CHR_H_INT and ACCURATE_RND. Its quick path darkens a clip a little on every round trip.
EXACT = 0x2 | 0x2000 | 0x40000


def _matrix(tag: int, height: int) -> int:
    guess = BT709 if height >= HD_HEIGHT else BT601
    return guess if tag == UNTAGGED else tag


class Colours(NamedTuple):
    """Colour tags: the YUV matrix, the primaries and the transfer curve."""

    matrix: int
    primaries: int
    transfer: int

    @classmethod
    def like(cls, frame: av.VideoFrame, height: int) -> "Colours":
        """The tags under which a result of this height looks like `frame` in any player."""
        matrix = frame.colorspace if height == frame.height else _matrix(frame.colorspace, frame.height)
        is_yuv = any(component.is_chroma for component in frame.format.components) and not frame.format.is_rgb
        return cls(matrix if is_yuv else BT709, frame.color_primaries, frame.color_trc)


def to_rgb(frame: av.VideoFrame, stored_size: Size, converter: VideoReformatter) -> Array:
    tag, frame.colorspace = frame.colorspace, _matrix(frame.colorspace, frame.height)
    rgb = converter.reformat(frame, *stored_size, "rgb24", interpolation=EXACT)
    frame.colorspace = tag
    return np.ascontiguousarray(_upright(rgb.to_ndarray(), frame))


def to_yuv(pixels: Array, colours: Colours, converter: VideoReformatter) -> av.VideoFrame:
    """H.264 for browsers has even sides, so an odd side repeats its last line."""
    width, height = size_of(pixels)
    even: Array = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    frame = av.VideoFrame.from_numpy_buffer(even, "rgb24")
    frame.colorspace = _matrix(colours.matrix, frame.height)
    return converter.reformat(frame, format="yuv420p", interpolation=EXACT, dst_color_range=ColorRange.MPEG)


def _upright(pixels: Array, frame: av.VideoFrame) -> Array:
    """Turn and mirror as the frame's display matrix says: x' = ax + cy, y' = bx + dy."""
    try:
        # frame.side_data would tie the frame into a cycle, which only a garbage collection frees.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    except ValueError:  # PyAV 17 cannot list the side data of a photo with EXIF, and tells its rotation alone
        return np.rot90(pixels, round(frame.rotation / 90))
    if matrix is None:
        return pixels
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def size_of(pixels: Array) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resized(pixels: Array, size: Size) -> Array:
    if size == size_of(pixels):
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if size < size_of(pixels) else cv2.INTER_CUBIC)
