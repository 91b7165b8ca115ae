"""The two figures that the demo prints, for each picture of a batch in -1..1."""

from torch import Tensor

from ..core.spectrum import low_pass


def drift(x: Tensor, reference: Tensor, cutoff: float) -> Tensor:
    """The low band's mean squared error, for pixels in 0..1, times 1000."""
    return 1000 * low_pass((x - reference) / 2, cutoff).square().flatten(1).mean(1)


def high_band_energy(x: Tensor, cutoff: float) -> Tensor:
    """Detail is this, over the sharp original's."""
    return (x - low_pass(x, cutoff)).square().flatten(1).mean(1)
