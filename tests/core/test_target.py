"""What is held in a latent, on made-up decoders and on the real VAEs."""

from functools import partial

import pytest
import torch
from k_diffusion import sampling

from lib_nc import sample_calibrated
from lib_nc.core.brightness import Brightness, fit_brightness
from lib_nc.core.calibration import Iteration
from lib_nc.core.target import Target, choose_target
from lib_nc.demo import pictures
from tests import exact, latent

SAMPLER, SIGMAS = partial(sampling.sample_dpmpp_2m, disable=True), sampling.get_sigmas_karras(12, 0.03, 1.6)
SHARP = pictures.load(pictures.SAMPLE).resize((128, 128))


def linear_decoder(channels):
    matrix = exact.randn(channels, 3)
    return matrix.sum(
        1
    ), lambda z: torch.einsum("bchw,cr->brhw", z, matrix).repeat_interleave(2, 2).repeat_interleave(2, 3)


@pytest.mark.parametrize("channels", [4, 16, 128])
def test_brightness_is_learned_from_the_decoder_without_touching_the_random_stream(channels):
    (truth, decode), before = linear_decoder(channels), torch.get_rng_state()
    axis, black = fit_brightness(lambda z: decode(z) + 0.3, torch.empty(2, channels, 5, 7))
    torch.testing.assert_close(axis, truth / truth.norm(), atol=1e-4, rtol=0)
    assert (decode(black * axis.view(1, -1, 1, 1)) + 0.3).mean() == pytest.approx(-1, abs=1e-4)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("channels", [4, 16])
def test_shapes_are_held_while_the_other_directions_are_the_models(channels):
    truth, _ = linear_decoder(channels)
    reference, estimate = (exact.wiener(exact.randn(2, channels, 32, 32, seed=seed), 0.5) for seed in (1, 2))
    target = choose_target(reference, 0.5, 0.7, lambda: Brightness(truth / truth.norm(), -1))
    residual = target.residual(estimate)
    assert torch.cosine_similarity(residual, truth.view(-1, 1, 1)).abs().min() > 0.999
    before, after = (
        exact.shapes(x, truth, 0.4) - exact.shapes(reference, truth, 0.4) for x in (estimate, estimate + residual)
    )
    assert after.norm() < before.norm() / 10
    assert target.residual(0.7 * reference).abs().max() < 1e-5


def test_the_frames_of_a_clip_keep_or_undo_an_iteration_together():
    reference = exact.randn(2, 4, 16, 16)
    gains = torch.tensor([0.6, 2.2]).view(2, 1, 1, 1)

    def moved(clip):
        search = Iteration(Target(reference, 0.5, clip=clip), 0 * reference)
        search.advance(lambda offset: gains * offset)
        return search.offset.flatten(1).any(1).tolist()

    assert (moved(False), moved(True)) == ([True, False], [True, True])


@pytest.mark.parametrize("model_id", [latent.SD, latent.SDXL])
def test_on_the_real_vaes_the_detail_is_the_models_and_the_colours_are_the_inputs(model_id):
    vae, sharp, soft = latent.Vae(model_id), pictures.to_tensor(SHARP), pictures.to_tensor(latent.softened(SHARP, 3))
    reference = vae.encode(soft)
    noise = exact.randn(*reference.shape)
    for end, right in ((vae.encode(exact.relit(sharp)), False), (vae.encode(sharp), True)):
        model, plain = exact.steered(end, reference + 1.6 * noise, 1.6), vae.decode(end)
        ours = sample_calibrated(SAMPLER, model, reference, noise, SIGMAS, decode=vae.decode, source=soft)
        assert exact.detail(ours) > 0.85 * exact.detail(plain)
        assert exact.picture_drift(ours, soft) < (exact.picture_drift(plain, soft) if right else 0.15)


def test_decode_alone_is_enough_and_source_alone_is_refused():
    _, decode = linear_decoder(4)
    reference = exact.wiener(exact.randn(1, 4, 32, 32), 1) / 4
    job = partial(sample_calibrated, SAMPLER, exact.wiener, reference, exact.randn(1, 4, 32, 32, seed=1), SIGMAS)
    assert torch.equal(job(decode=decode), job(decode=decode, source=decode(reference)))
    assert torch.equal(job(decode=decode, hold=0), decode(job(hold=0)))
    with pytest.raises(ValueError, match="source needs decode"):
        job(source=decode(reference))


@pytest.mark.parametrize("restyle", [exact.blue, exact.night])
def test_with_shapes_only_the_colours_are_the_models_and_the_shapes_are_the_inputs(restyle):
    vae, sharp = latent.Vae(latent.SD), pictures.to_tensor(SHARP)
    reference, end = vae.encode(sharp), vae.encode(restyle(exact.bent(sharp, 16)).clamp(-1, 1))
    noise = exact.randn(*reference.shape)
    model, plain = exact.steered(end, reference + 1.6 * noise, 1.6), vae.decode(end)
    ours = sample_calibrated(SAMPLER, model, reference, noise, SIGMAS, decode=vae.decode, keep="Shapes only")
    assert exact.share_arrived(ours, plain, sharp) > 0.8
    # The benchmark's mean is under a quarter. This small picture is mostly finer than the cutoff, and leaves 0.29.
    assert exact.shape_change(ours, sharp, 6) < exact.shape_change(plain, sharp, 6) / 3


def test_a_keep_mask_keeps_under_white_frees_under_black_and_is_between_under_grey():
    reference, noise = exact.Mixture((4, 16, 64)).sample(6), exact.randn(6, 4, 16, 64)
    job = partial(sample_calibrated, SAMPLER, exact.wiener, reference, noise, SIGMAS)
    plain, held = job(iterations=0, hold=0), job()
    steps = torch.tensor([0, 0.5, 1, 1]).repeat_interleave(128).expand(128, -1)
    got, whole = (torch.stack((x - plain).split(16, -1))[..., 3:-3].flatten(1) for x in (job(keep_mask=steps), held))
    shares = (got * whole).sum(1) / whole.square().sum(1)
    assert shares.tolist() == pytest.approx([0, 0.5, 1, 1], abs=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "Shapes only"}, "needs decode"),
        ({"keep": "colours"}, "keep must be one of"),
        ({"keep_mask": torch.full((8, 8), 255.0)}, "keep_mask must be"),
        ({"keep_mask": torch.ones(3, 8, 8)}, "keep_mask must be"),
    ],
)
def test_bad_choices_of_what_to_keep_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sample_calibrated(SAMPLER, exact.wiener, *exact.randn(2, 2, 4, 8, 8), SIGMAS, **options)
