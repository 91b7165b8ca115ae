"""Whatever goes wrong inside our calls, nothing stays behind and no noise is saved as a picture."""

import pytest
import torch

from tests.hosts.client import JobFailed, animatediff

SMALL_PRIOR = {"passes": 2, "search_steps": 2}
MESSAGES = {"nan": "The model returned NaN", "memory": "injected: out of memory"}


def inject(host, job, fault, at, settings):
    """Check the faulty job, and that the next plain one is what it was before."""
    before = job(None, {})
    if fault in MESSAGES:
        with pytest.raises(JobFailed, match=MESSAGES[fault]):
            job(settings, {"fault": fault, "at": at})
    else:
        stopped = job(settings, {"fault": fault, "at": at})
        assert len(stopped.calls) == at + 1
        assert stopped.latent.diff().std() < before.latent.diff().std() + 0.5  # noise would be far rougher
    assert host.get("nc-probe")["progress_text"] is None
    after = job(None, {})
    assert torch.equal(after.latent, before.latent)
    assert after.calls == before.calls


@pytest.mark.parametrize("at", range(4))
@pytest.mark.parametrize("fault", ["nan", "memory", "interrupt", "skip"])
def test_a_fault_at_each_call_of_calibration(host, fault, at):
    inject(host, lambda nc, probe: host.img2img(nc, probe=probe), fault, at, {"iterations": 3})


@pytest.mark.parametrize("at", range(4))
@pytest.mark.parametrize("fault", ["nan", "memory", "interrupt", "skip"])
def test_a_fault_at_each_call_of_freqprior(video_host, fault, at):
    def job(prior, probe):
        return video_host.txt2img(prior=prior, scripts=animatediff(4), probe=probe)

    inject(video_host, job, fault, at, SMALL_PRIOR)


def test_skip_leaves_the_next_batch_calibrated(host):
    result = host.img2img({"iterations": 3}, n_iter=2, probe={"fault": "skip", "at": 1})
    assert torch.equal(result.latent[1:], host.img2img({"iterations": 3}, seed=2).latent)
    assert [result.entry(infotext=text) is not None for text in result.info["infotexts"][-2:]] == [False, True]
    assert result.status.startswith("ran on 1 of 2 pictures") and "stopped" in result.status


def test_two_hundred_jobs_of_changing_size_leave_memory_flat(host):
    def jobs(count):
        for index in range(count):
            size = {"width": 16 + 8 * (index % 5), "height": 16 + 8 * (index % 3)}
            assert host.img2img({"cutoff": 0.3 + index / 400}, steps=3, **size).entry()
        return host.get("nc-probe/memory")

    warm, after = jobs(20), jobs(200)
    assert after["tensors"] <= warm["tensors"]
    assert after["resident"] - warm["resident"] < 100 * 2**20
