"""Calibrated Video over the API. The WebUI has to be on this machine."""

import json
from pathlib import Path
from uuid import uuid4

import av
import pytest
import torch
from PIL import Image

from lib_nc.demo.pictures import to_tensor
from tests import exact
from tests.hosts.client import JOB, JobFailed, animatediff, encode, pan

pytestmark = pytest.mark.real_host
TITLE = "Calibrated Video"


@pytest.fixture
def clip(tmp_path):
    return pan(tmp_path / f"{uuid4()}.mp4")  # or a job that an earlier run left unfinished would carry on


def enhance(host, path, nc=None, scripts=None, probe=None, fields=None, **settings):
    body = JOB | {"init_images": [], "denoising_strength": 0.5, "width": 80, "height": 80} | (fields or {})
    body |= {"script_name": TITLE, "script_args": [{"video": str(path), **settings}]}
    return host.run("img2img", body, nc, None, scripts, thumbnails=False, **(probe or {}))


def read(path):
    with av.open(str(path)) as file:
        return to_tensor(*(frame.to_image() for frame in file.decode(video=0))), file.metadata.get("comment")


def output(result):
    return Path(result.info["extra_generation_params"]["calibrated_video_path"])


def assert_each_frame_kept(result, clip):
    frames, _ = read(output(result))
    given = torch.nn.functional.interpolate(read(clip)[0], frames.shape[-2:], mode="area")
    distances = torch.cdist(*(exact.blur(x, 4).flatten(1) for x in (frames, given)))
    assert (distances.argmin(1) - torch.arange(len(given))).abs().max() <= 1


def test_a_clip_comes_back_in_its_shape_from_calibrated_keyframes(host, clip):
    result = enhance(host, f' "{clip}" ')
    frames, infotext = read(output(result))
    assert frames.shape == (17, 3, 60, 106)
    assert_each_frame_kept(result, clip)
    assert infotext == result.infotext and result.entry() and result.entry(TITLE).startswith("spacing: 8")
    assert str(clip.parent) not in infotext
    assert "made 17 frames of 106×60" in result.status and "ran on 3 of 3 sampled frames" in result.status
    assert len({tuple(call["job"]) for call in result.calls}) == 3
    assert {call["job"][1] for call in result.calls} == {17}
    assert output(enhance(host, clip, end=0.05)) != output(result)
    assert host.img2img().status == ""


def test_the_accordions_settings_count_while_it_is_unticked(host, clip):
    result = enhance(host, clip, [False, 2, 0.3], start=0.2, end=0.32, spacing=1)
    assert result.entry().startswith("iterations: 2, cutoff: 0.3")
    assert len(read(output(result))[0]) == len(result.probe["outputs"]) == 3


@pytest.mark.parametrize("fault", ["interrupt", "memory"])
def test_a_stopped_job_leaves_a_clip_and_carries_on_even_from_a_random_seed(host, clip, fault):
    job = {"fields": {"seed": -1}}
    try:
        stopped = enhance(host, clip, probe={"fault": fault, "at": 16}, **job)
        told = stopped.status
        assert len(read(output(stopped))[0]) == 9
    except JobFailed as failure:
        told = str(failure)
    assert "9 of 17 frames are in" in told and ("out of memory" in told) == (fault == "memory")
    resumed = enhance(host, clip, **job)
    assert len(resumed.probe["outputs"]) == 1 and "carried on" in resumed.status
    whole = enhance(host, clip, fields={"seed": resumed.info["seed"]})
    assert torch.equal(read(output(resumed))[0], read(output(whole))[0])


def test_another_prompt_starts_afresh(host, clip):
    enhance(host, clip, probe={"fault": "interrupt", "at": 16})
    assert len(enhance(host, clip, fields={"prompt": "a dog"}).probe["outputs"]) == 3
    assert len(enhance(host, clip).probe["outputs"]) == 1


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"video": ""}, "no clip was given"),
        ({"video": "no-such.mp4"}, "there is no file or folder"),
        ({"video": __file__}, "is not a kind of file that is read"),
        ({"video": 7}, "video must be a text"),
        ({"spacing": 0}, "spacing must be a whole number from 1 to 24"),
        ({"speed": 2}, "there is no setting 'speed'"),
        ({"start": 9}, "no frames from 9 s"),
    ],
)
def test_a_refusal_is_one_line_before_any_sampling(host, clip, settings, reason):
    with pytest.raises(JobFailed, match=r"^422") as failure:
        enhance(host, clip, **settings)
    line = json.loads(str(failure.value)[4:])["detail"]
    assert line.startswith(f"{TITLE} did not run: ") and reason in line and "\n" not in line
    assert host.get("nc-probe")["calls"] == []


@pytest.mark.parametrize("checkpoint", ["nc-wide"])
def test_the_tabs_controlnet_sees_each_keyframe(host, clip):
    unit = host.control_unit()
    job = {"probe": {"exact": False}, "fields": {"steps": 2}, "end": 0.08}
    without, steered = (enhance(host, clip, scripts=scripts, **job) for scripts in (None, unit))
    assert "ControlNet 0" in steered.infotext
    assert not torch.equal(steered.latent, without.latent)
    assert read(output(steered))[0].shape == (2, 3, 60, 106)


def test_with_animatediff_the_clip_goes_through_in_windows(video_host, clip):
    settings = {"AnimateDiff": [animatediff(0)["AnimateDiff"][0] | {"batch_size": 8}]}
    result = enhance(video_host, clip, scripts=settings, fields={"steps": 4})
    assert [len(window) for window in result.probe["outputs"]] == [8, 8, 5]
    assert "AnimateDiff" in result.infotext and result.entry()
    assert_each_frame_kept(result, clip)
    assert len(result.images) == 1


def test_the_motion_module_really_mixes_the_frames(video_host, clip):
    small, unet = {"steps": 2, "width": 48, "height": 48}, {"exact": False}
    two, three = (video_host.txt2img(scripts=animatediff(n), probe=unet, **small).latent for n in (2, 3))
    if torch.allclose(two[0], three[0], atol=1e-3):
        pytest.skip("this WebUI never calls AnimateDiff's motion module, with or without us")
    job = {"probe": unet, "fields": small, "scripts": animatediff(4)}
    two, three = (enhance(video_host, clip, end=end, **job).latent for end in (0.08, 0.12))
    assert (len(two), len(three)) == (2, 3)
    assert not torch.allclose(two[0], three[0], atol=1e-3)


def test_shapes_only_and_a_keep_mask_reach_every_keyframe(host, clip):
    mask = Image.new("L", (128, 72))
    mask.paste(255, (64, 0, 128, 72))
    plain, ours = (
        enhance(host, clip, nc, end=0.08) for nc in ({"cutoff": 0}, {"keep": "Shapes only", "keep_mask": encode(mask)})
    )
    moved = (ours.latent - plain.latent).abs()
    assert (moved[..., :4].mean((1, 2, 3)) < 0.15 * moved[..., 8:].mean((1, 2, 3))).all()
    assert "keep: Shapes only" in ours.entry() and "keep_mask: used" in ours.entry()
    with pytest.raises(JobFailed, match=r"^422.*not the shape"):
        enhance(host, clip, {"keep_mask": encode(mask.resize((64, 64)))})
