from functools import partial

import pytest
import torch

from lib_nc import freqprior_noise, refine_noise, sample_calibrated
from lib_nc.core import calibration, spectrum
from lib_nc.core.brightness import Brightness
from lib_nc.core.hold import Correction
from lib_nc.core.schedule import Schedule
from lib_nc.core.target import choose_target
from tests import exact

SIGMAS = torch.tensor([3.0, 2.0, 1.0, 0.5, 0.2, 0.0])
EULER = partial(exact.ddim, schedule="VE")
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def both_methods(device, dtype):
    """12 frames of 520 × 776 pixels: no size is a power of two."""
    noise = exact.randn(12, 4, 65, 97).to(device, dtype)
    reference = exact.wiener(exact.randn(12, 4, 65, 97, seed=1), 0.5).to(device, dtype)

    def sampler(model, x, sigmas):
        return EULER(lambda x, sigma: model(x.to(dtype), sigma), x, sigmas).to(dtype)

    return (
        sample_calibrated(sampler, exact.wiener, reference, noise, SIGMAS),
        freqprior_noise(exact.wiener, noise, 25.0, 1.2, generator=exact.seeded(2)),
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
def test_dtype_and_device_are_kept_and_the_result_is_the_same(device, dtype):
    for result, expected in zip(both_methods(device, dtype), both_methods("cpu", torch.float32), strict=True):
        assert (result.dtype, result.device.type) == (dtype, device)
        assert (result.cpu().float() - expected).norm() < max(4 * torch.finfo(dtype).eps, 1e-4) * expected.norm()


@pytest.mark.parametrize(
    ("device", "name", "fft_on"),
    [
        ("cuda:0", "NVIDIA GeForce RTX 3060", "cuda:0"),
        ("cuda:0", "AMD Radeon RX 6800 [ZLUDA]", "cpu"),
        ("mps", None, "cpu"),
        ("privateuseone:0", None, "cpu"),
        ("xpu", None, "cpu"),
    ],
)
def test_ffts_run_only_where_they_are_known_to_work(device, name, fft_on, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: name)
    assert spectrum.fft_device.__wrapped__(torch.device(device)) == torch.device(fft_on)


def held_run(device):
    x = torch.ones(2, 4, 16, 16, device=device)
    correction = Correction(
        choose_target(x, 0.5, 0.7, lambda: Brightness(torch.ones(4) / 2, -2)), Schedule.VE, x, SIGMAS.tolist(), 1, 0.7
    )
    return partial(correction.denoise, lambda y: y * 0.99, x)


def test_while_it_holds_the_only_value_read_back_is_the_check_for_nan(monkeypatch):
    """Tensors on the meta device have no values, so any wait for the device raises."""
    checks = []
    monkeypatch.setattr(spectrum, "fft_device", lambda device: device)
    monkeypatch.setattr(calibration, "require_finite", lambda *args: checks.append(args))
    step = held_run("meta")
    assert all(step(sigma).is_meta for sigma in (3.0, 2.5, 2.0, 1.0, 0.5, 0.2, 0.01))
    assert len(checks) == 1


def test_after_the_hold_no_fft_runs(monkeypatch):
    step = held_run("cpu")
    for sigma in (3.0, 2.0, 1.0, 0.5, 0.2):
        step(sigma)
    monkeypatch.delattr(torch.fft, "rfft2")
    assert torch.equal(step(0.1), step(0.05))


@cuda
def test_a_gpu_is_waited_for_once_in_each_call_and_twice_in_a_run():
    """For each call's level; and for the list of levels and the check for NaN."""
    reference, noise, sigmas = torch.zeros(2, 4, 16, 16).cuda(), exact.randn(2, 4, 16, 16).cuda(), SIGMAS.cuda()
    job = partial(sample_calibrated, EULER, lambda x, _: x / 10, reference, noise, sigmas)
    job()  # sends the masks over
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchronizing") as waits:
            job()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(waits) == 5 + 2


@cuda
def test_autocast_changes_nothing():
    """A1111 samples under it."""
    with torch.autocast("cuda"):
        results = both_methods("cuda", torch.float32)
    torch.testing.assert_close(results, both_methods("cuda", torch.float32))


def test_the_mask_caches_are_bounded():
    for side in range(2, 30):
        spectrum.low_pass(torch.ones(side, side), 0.5)
        refine_noise(torch.ones(2, 1, side, side), generator=exact.seeded(0))
    assert spectrum.radial_mask.cache_info().currsize == spectrum.video_mask.cache_info().currsize == 8
