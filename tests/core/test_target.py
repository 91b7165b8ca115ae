"""What is held in a latent, on made-up decoders and on the real VAEs."""

from functools import partial

import pytest
import torch
from k_diffusion import sampling

from lib_nc import sample_calibrated
from lib_nc.core.calibration import Iteration
from lib_nc.core.target import Target, brightness_axis, choose_target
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
    axis = brightness_axis(lambda z: decode(z) + 0.3, torch.empty(2, channels, 5, 7))
    torch.testing.assert_close(axis, truth / truth.norm(), atol=1e-4, rtol=0)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("channels", [4, 16])
def test_shapes_are_held_while_the_other_directions_are_the_models(channels):
    truth, _ = linear_decoder(channels)
    reference, estimate = (exact.wiener(exact.randn(2, channels, 32, 32, seed=seed), 0.5) for seed in (1, 2))
    target = choose_target(reference, 0.5, 0.7, lambda: truth / truth.norm())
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
