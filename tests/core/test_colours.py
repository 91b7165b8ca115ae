"""The finish in pixels, on a bright disc before a dark ground, where any halo shows."""

import pytest
import torch

from lib_nc.core.colours import colour_window, restore_colours
from tests import exact

WINDOW, GOLD = colour_window(8, 0.5, 0.7), (0.9, 0.7, 0.2)


def disc(colour, shift=0):
    across = torch.arange(128.0) - 64
    inside = (across[:, None] ** 2 + (across - shift) ** 2 < 40**2).float()
    return (inside * (torch.tensor(colour).view(3, 1, 1) + 0.8) - 0.8)[None]


SOFT = exact.blur(disc(GOLD), 1.5)


def fixes(picture):
    """Ours, and a colour fix that blurs."""
    return restore_colours(picture, SOFT, WINDOW), picture + exact.blur(SOFT - picture, 6)


def worst_error(picture):
    """What each fix does to a picture whose colours are right, in levels of 255."""
    return [127.5 * float((fixed - picture).abs().max()) for fixed in fixes(picture)]


def test_a_sharpened_edge_is_left_as_it_is():
    assert worst_error(disc(GOLD))[0] < 3


@pytest.mark.parametrize("shift", [1, 3, 5])
def test_a_moved_edge_leaves_no_ghost(shift):
    ours, blurred = worst_error(disc(GOLD, shift))
    assert ours < min(8, blurred / 2)


def test_a_changed_colour_comes_back_up_to_its_edge():
    picture, ground = disc((-0.3, 0.5, 0.9)), disc(GOLD) < -0.5
    ours, blurred = (fixed - disc(GOLD) for fixed in fixes(picture))
    assert ours[ground].abs().sum() < blurred[ground].abs().sum() / 3
    assert ours[~ground].abs().mean() < blurred[~ground].abs().mean() / 2


def test_texture_stays():
    picture = disc((0.6, 0.5, 0.4)) / 2 + 0.1 * exact.randn(1, 3, 128, 128)
    fixed = restore_colours(picture, SOFT / 2 - 0.2, WINDOW)
    assert exact.detail(fixed)[0] == pytest.approx(float(exact.detail(picture)), rel=0.2)
    assert exact.picture_drift(fixed, SOFT / 2 - 0.2) < 0.05


def test_nothing_changes_far_from_the_mask():
    mask = torch.zeros(1, 1, 16, 16)
    mask[..., 8:] = 1
    picture = disc((0.3, 0.2, 0.0))
    fixed = restore_colours(picture, SOFT, WINDOW, mask=mask)
    torch.testing.assert_close(fixed[..., :48], picture[..., :48])
    torch.testing.assert_close(fixed[..., 80:], restore_colours(picture, SOFT, WINDOW)[..., 80:])


def test_with_tiling_the_borders_are_no_special_place():
    picture, source = (exact.wiener(exact.randn(1, 3, 64, 64, seed=seed), 1) / 2 for seed in (1, 2))
    rolled = restore_colours(picture.roll(32, -1), source.roll(32, -1), 20, tiling=True).roll(32, -1)
    assert (rolled - restore_colours(picture, source, 20, tiling=True)).abs().mean() < 2e-3


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (77, 130)])
@pytest.mark.parametrize("window", [0.5, WINDOW, 1e5])
def test_any_size_and_window(size, window):
    fixed = restore_colours(torch.zeros(2, 3, *size).half(), torch.full((2, 3, 40, 40), 0.5), window)
    torch.testing.assert_close(fixed, torch.full((2, 3, *size), 0.5).half())
