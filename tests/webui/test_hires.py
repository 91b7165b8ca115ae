import pytest
import torch

from tests.hosts.client import HIRES


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"hr_sampler_name": "DDIM"},
        pytest.param({"hr_upscaler": "Lanczos"}, marks=pytest.mark.real_host),
        pytest.param({"hr_checkpoint_name": "nc-v"}, marks=pytest.mark.real_host),
    ],
    ids=str,
)
def test_the_hires_pass_keeps_the_first_pass(host, fields, plain_or_skip):
    plain = plain_or_skip(lambda: host.txt2img(**HIRES | fields))
    ours = host.txt2img(True, **HIRES | fields)
    assert torch.equal(ours.reference, plain.reference)
    assert ours.drift < plain.drift / 2
    assert len(ours.calls) == len(plain.calls) + 1
    assert ours.entry().endswith("VP" if "hr_sampler_name" in fields else "VE")


def test_a_hires_batch_equals_single_runs(host, plain_or_skip):
    small = HIRES | {"width": 32, "height": 32}
    plain_or_skip(lambda: host.txt2img(**small))
    singles = torch.cat([host.txt2img(True, seed=seed, **small).latent for seed in (1, 2, 3, 4)])
    torch.testing.assert_close(host.txt2img(True, batch_size=2, n_iter=2, **small).latent, singles, atol=1e-3, rtol=0)


def test_without_hires_fix_it_says_so(host):
    plain, result = host.txt2img(), host.txt2img(True)
    assert torch.equal(result.latent, plain.latent)
    assert result.entry() is None
    assert "Hires. fix is off" in result.status
