"""The job's settings reach the finish and the hold, on any host's decoder."""

import pytest
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d

from tests.hosts.client import encode

JOB = {"width": 128, "height": 128, "probe": {"thumbnails": False}}
RIGHT_HALF = Image.new("L", (128, 128))
RIGHT_HALF.paste(255, (64, 0, 128, 128))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [(True, [True, True]), ({"keep_mask": encode(RIGHT_HALF)}, [False, True]), ({"preset": "Restyle"}, [False, False])],
    ids=["default", "keep-mask", "shapes only"],
)
def test_the_colours_come_back_only_where_they_are_kept(host, settings, kept):
    source = host.img2img(denoising_strength=0, **JOB).pictures

    def tint(nc):
        change = adaptive_avg_pool2d(host.img2img(nc, **JOB).pictures - source, 4)
        return [change[..., column].var(1).mean() for column in (0, -1)]

    assert [bool(ours < plain / 2) for ours, plain in zip(tint(settings), tint(None), strict=True)] == kept


def test_tiling_changes_the_hold_at_the_borders(host):
    apart, tiled = (host.img2img(True, width=256, height=256, steps=5, tiling=tiling) for tiling in (False, True))
    change = ((tiled.latent - tiled.reference) - (apart.latent - apart.reference)).abs()
    assert change[..., [0, -1]].mean() > 2 * change[..., 12:20, 12:20].mean()
