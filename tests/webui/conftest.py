import pytest

from tests.hosts.client import JobFailed


@pytest.fixture
def plain_or_skip():
    """Run a job without us. What the host cannot do by itself proves nothing about us."""

    def run(job):
        try:
            result = job()
        except JobFailed as failure:
            pytest.skip(f"the host fails at this without us: {str(failure)[:200]}")
        if result.latent.abs().max() > 1e4:
            pytest.skip("the host gives NaN or diverges at this without us")
        return result

    return run


@pytest.fixture
def video_host(running_host):
    """A real AnimateDiff needs the full-width UNet, even while the exact denoiser answers for it."""
    running_host.need("AnimateDiff")
    running_host.load("nc-wide" if "nc-wide" in running_host.checkpoints else "nc-eps")
    return running_host
