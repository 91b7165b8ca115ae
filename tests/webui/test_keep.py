"""Choosing what is kept: shapes only, and the keep-mask."""

import pytest
import torch
from PIL import Image

from lib_nc.demo.pictures import to_picture, to_tensor
from tests import exact
from tests.hosts.client import HIRES, JobFailed, encode, inpainting, photo

real = pytest.mark.real_host
WHOLE = {"thumbnails": False}
SIZE = {"width": 128, "height": 128}
CAT = photo(side=128)


def white_from(left, size=(128, 128), mode="L"):
    mask = Image.new(mode, size)
    mask.paste("white", (left, 0, *size))
    return mask


def moved(ours, plain):
    """For each batch item and each column of the latent, how far we are from plain img2img."""
    return (ours.latent - plain.latent).square().mean((1, 2)).sqrt()


def assert_kept_from(column, columns):
    """The edge is feathered over a point on each side, and the model spreads a change, also around the border."""
    free, kept = columns[2 : column - 2], columns[column + 1 :]
    assert free.mean() < 0.2 * kept.mean() and 2 * free.max() < kept.min()


def test_shapes_only_holds_the_shapes_and_goes_through_infotext(host):
    plain, ours = (host.img2img(nc, **SIZE) for nc in (None, {"preset": "Restyle"}))
    likeness = [torch.cosine_similarity(x.shapes(x.latent), x.shapes(x.reference)) for x in (plain, ours)]
    assert 1 - likeness[1] < (1 - likeness[0]) / 4
    assert "left its colours to the prompt" in ours.status
    assert "keep: Shapes only" in host.img2img(infotext=ours.infotext).entry()


@real
def test_with_shapes_only_a_blue_cat_arrives(host):
    blue = to_picture(exact.blue(exact.bent(to_tensor(CAT), 16))[0])
    job = SIZE | {"init_images": [encode(CAT)], "steps": 20, "denoising_strength": 0.55}
    job["probe"] = WHOLE | {"ends_at": encode(blue)}
    plain, default, ours = (host.img2img(nc, **job).pictures for nc in (None, True, {"keep": "Shapes only"}))
    assert (
        exact.share_arrived(ours, plain, to_tensor(CAT))
        > 0.8
        > 0.1
        > exact.share_arrived(default, plain, to_tensor(CAT))
    )
    assert exact.shape_change(ours, to_tensor(CAT), 6) < exact.shape_change(plain, to_tensor(CAT), 6) / 4


@pytest.mark.parametrize(
    "given",
    [
        encode(white_from(64)),
        "data:image/png;base64," + encode(white_from(500, (1000, 1000), "1")),
        encode(white_from(64, mode="RGBA")),
        encode(white_from(64).convert("I").point(lambda level: level * 257)),
    ],
    ids=["grey", "large data URL", "transparent", "16-bit"],
)
def test_a_keep_mask_keeps_only_its_white_part_and_is_recorded(host, given):
    plain, ours = (host.img2img(nc, **SIZE) for nc in (None, {"keep_mask": given}))
    assert_kept_from(8, moved(ours, plain)[0])
    assert ours.entry().endswith("keep_mask: used") and "within the keep-mask" in ours.status
    assert len(ours.infotext) < 500


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("not a picture", "cannot be read"),
        (encode(white_from(64))[:60], "cannot be read"),
        (5, "cannot be read"),
        (encode(Image.new("L", (64, 64))), "is all black"),
        (encode(CAT), "is a colour picture"),
        (encode(white_from(64, (256, 128))), "is 256.*128, which is not the shape"),
    ],
    ids=["text", "cut short", "number", "black", "photo", "other shape"],
)
def test_a_keep_mask_that_is_of_no_use_stops_the_job_before_sampling(host, given, reason):
    with pytest.raises(JobFailed, match=f"^422.*the keep-mask {reason}"):
        host.img2img({"keep_mask": given})
    assert host.get("nc-probe")["calls"] == []


@real
@pytest.mark.parametrize(("mode", "column"), [(0, 10), (1, 12), (2, 10), (3, 10)])
def test_the_keep_mask_follows_each_way_of_resizing(host, mode, column):
    job = SIZE | {"init_images": [encode(CAT.resize((256, 128)))], "resize_mode": mode}
    plain, ours = (host.img2img(nc, **job) for nc in (None, {"keep_mask": encode(white_from(160, (256, 128)))}))
    assert_kept_from(column, moved(ours, plain)[0])


@real
def test_the_keep_mask_follows_inpainting_of_only_the_masked_part(host):
    area = Image.new("L", (128, 128))
    area.paste(255, (64, 0, 128, 64))
    job = SIZE | inpainting(mask=encode(area), inpaint_full_res=True, init_images=[encode(CAT)])
    plain, ours = (host.img2img(nc, **job) for nc in (None, {"keep_mask": encode(white_from(96))}))
    assert_kept_from(8, moved(ours, plain)[0])


@real
def test_the_keep_mask_follows_a_cropped_hires_pass(host, plain_or_skip):
    job = HIRES | {"hr_resize_x": 128, "hr_resize_y": 256}
    plain = plain_or_skip(lambda: host.txt2img(**job))
    assert_kept_from(12, moved(host.txt2img({"keep_mask": encode(white_from(80))}, **job), plain)[0])


@real
def test_the_keep_mask_follows_sd_upscales_tiles(host):
    arguments = host.arguments("SD upscale", {"Tile overlap": 0, "Upscaler": "Lanczos", "Scale Factor": 2})
    job = SIZE | {"script_name": "SD upscale", "script_args": arguments, "init_images": [encode(CAT)], "batch_size": 2}
    plain, ours = (host.img2img(nc, **job) for nc in (None, {"keep_mask": encode(white_from(96))}))
    left, right = moved(ours, plain)[:2]
    assert left.max() < 1e-3
    assert_kept_from(8, right)


@real
def test_in_the_picture_the_kept_part_has_the_inputs_colours_and_there_is_no_seam(host):
    flat = Image.new("RGB", (128, 128), (150, 110, 80))
    job = SIZE | {"init_images": [encode(flat)], "steps": 20, "denoising_strength": 0.55}
    job["probe"] = WHOLE | {"ends_at": encode(Image.new("RGB", (128, 128), (80, 110, 150)))}
    plain, ours = (host.img2img(nc, **job).pictures for nc in (None, {"keep_mask": encode(white_from(64))}))
    assert (ours - plain)[..., :40].abs().mean() < 0.03 and (ours - to_tensor(flat))[..., 88:].abs().mean() < 0.03
    assert ours[0, 0].mean(0).diff().abs().max() < 0.1 * (to_tensor(flat) - plain)[0, 0].mean()
