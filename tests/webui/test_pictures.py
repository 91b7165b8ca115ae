"""Decoded pictures, on the real SD 1.5 VAE. The probe can steer the model, so that plain img2img ends as ordered."""

import pytest
import torch
from PIL import Image

from lib_nc.demo.pictures import to_picture, to_tensor
from tests import exact, latent
from tests.hosts.client import HIRES, encode, inpainting, photo

pytestmark = pytest.mark.real_host
SHARP = photo(side=128)
SOFT = latent.softened(SHARP, 3)
WHOLE = {"thumbnails": False}


def steered(host, nc, end, **fields):
    job = {"init_images": [encode(SOFT)], "width": 128, "height": 128, "steps": 20, "denoising_strength": 0.55}
    job |= {"sampler_name": "DPM++ 2M", "probe": WHOLE | {"ends_at": encode(end)}}
    return host.img2img(nc, **job | fields).pictures


def drift(pictures, *inputs):
    return exact.picture_drift(pictures, to_tensor(*inputs))


def relit(picture):
    return to_picture(exact.relit(to_tensor(picture))[0])


def test_where_the_model_is_right_its_detail_stays_and_nothing_drifts(host):
    plain, ours = (steered(host, nc, SHARP) for nc in (None, True))
    assert exact.detail(plain) > 3 * exact.detail(to_tensor(SOFT))
    assert exact.detail(ours) > 0.85 * exact.detail(plain)
    assert drift(ours, SOFT) <= drift(plain, SOFT)


@pytest.mark.parametrize("checkpoint", ["nc-eps", "nc-v"])
def test_where_the_model_tints_and_relights_the_colours_come_back(host):
    plain, ours = (steered(host, nc, relit(SHARP)) for nc in (None, True))
    assert exact.detail(ours) > 0.85 * exact.detail(plain)
    assert drift(ours, SOFT) < 0.15 and drift(plain, SOFT) > 2


@pytest.mark.parametrize("mode", [0, 1, 3], ids=["stretch", "crop", "latent upscale"])
def test_the_colours_follow_each_way_of_resizing(host, mode):
    wide = SHARP.crop((0, 32, 128, 96))
    expected = (wide.crop((32, 0, 96, 64)) if mode == 1 else wide).resize((128, 128))
    ours = steered(host, True, relit(expected), init_images=[encode(wide)], resize_mode=mode)
    assert drift(ours, expected) < (0.5 if mode == 3 else 0.15)  # an enlarged latent has less exact shapes


def test_the_bands_of_resize_and_fill_are_left_to_the_model(host):
    wide = SHARP.crop((0, 32, 128, 96))
    job = {"init_images": [encode(wide)], "width": 128, "height": 192, "resize_mode": 2, "probe": WHOLE}
    plain, ours = (host.img2img(nc, **job) for nc in (None, True))
    assert drift(ours.pictures[..., 64:128, :], wide) < drift(plain.pictures[..., 64:128, :], wide) / 5
    band = (..., slice(0, 4), slice(None))
    assert (ours.latent - plain.latent)[band].std() < 0.1 * (plain.latent - plain.reference)[band].std()
    assert exact.picture_drift(*(result.pictures[..., :32, :] for result in (ours, plain))) < 1


@pytest.mark.parametrize("only_masked", [False, True])
def test_inpainting_keeps_the_colours_under_the_mask(host, only_masked):
    mask = Image.new("L", (128, 128))
    mask.paste(255, (56, 8, 120, 72))
    job = inpainting(mask=encode(mask), inpaint_full_res=only_masked, init_images=[encode(SOFT)], probe=WHOLE)
    plain, ours = (host.img2img(nc, width=128, height=128, **job).pictures for nc in (None, True))
    assert drift(ours, SOFT) < drift(plain, SOFT) / 5
    assert torch.equal(ours[..., :48], to_tensor(SOFT)[..., :48])


def test_each_picture_of_a_batch_gets_its_own_colours(host):
    inputs = [SOFT, SOFT.rotate(90).point(lambda level: 255 - level)]
    job = {"init_images": list(map(encode, inputs)), "batch_size": 2, "width": 128, "height": 128}
    plain, ours = (host.img2img(nc, probe=WHOLE, **job).pictures[-2:] for nc in (None, True))
    assert (drift(ours, *inputs) < drift(plain, *inputs) / 10).all()


def test_sd_upscales_tiles_keep_their_colours(host):
    arguments = host.arguments("SD upscale", {"Tile overlap": 32, "Upscaler": "Lanczos", "Scale Factor": 1.5})
    job = {"script_name": "SD upscale", "script_args": arguments, "width": 128, "height": 128, "probe": WHOLE}
    plain, ours = (host.img2img(nc, init_images=[encode(SOFT)], **job).pictures for nc in (None, True))
    assert drift(ours, SOFT.resize((192, 192))) < drift(plain, SOFT.resize((192, 192))) / 10


@pytest.mark.parametrize("upscaler", ["Latent", "Lanczos"])
@pytest.mark.parametrize("height", [192, 128], ids=["whole", "cropped"])
def test_the_hires_pass_keeps_the_first_passs_colours(host, upscaler, height, plain_or_skip):
    size = {"width": 128, "height": 128, "probe": WHOLE}
    first = to_picture(host.txt2img(**size).pictures[0]).resize((192, 192))
    expected = first.crop((0, 96 - height // 2, 192, 96 + height // 2))
    job = HIRES | size | {"hr_upscaler": upscaler, "hr_resize_x": 192, "hr_resize_y": height}
    plain = plain_or_skip(lambda: host.txt2img(**job))
    assert drift(host.txt2img(True, **job).pictures, expected) < drift(plain.pictures, expected) / 10
