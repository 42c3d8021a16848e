import numpy as np
import pytest
import torch

from cnicgan.config import AugmentSettings
from cnicgan.nn.augmentation import augment, draw_augmentation
from cnicgan.nn.steps import mapped

STILL = {"rotation_degrees": 0, "zoom": 0, "shift": 0}
IMAGES = torch.rand(64, 3, 20, 20, generator=torch.Generator().manual_seed(0)) * 0.5 + 0.1


def augmented(images=IMAGES, **limits):
    limits, random = AugmentSettings(**STILL | limits), np.random.default_rng(0)
    return augment(
        images, mapped(torch.as_tensor, draw_augmentation(*images.shape[:2], limits, random))
    )


def test_without_limits_nothing_changes():
    torch.testing.assert_close(augmented(), IMAGES)


def test_mirroring_flips_some_images_and_leaves_the_others():
    result = augmented(mirror=True)
    same, flipped = ((result - to).abs().amax((1, 2, 3)) < 1e-4 for to in (IMAGES, IMAGES.flip(3)))
    assert (same ^ flipped).all() and 20 < flipped.sum() < 44


def test_cutout_blanks_one_square_of_its_side_at_most():
    blank = (augmented(cutout=0.4) == 0).all(1)
    heights, widths = blank.any(2).sum(1), blank.any(1).sum(1)
    assert torch.equal(blank.sum((1, 2)), heights * widths)
    assert heights.max() == widths.max() == 8 and heights.min() >= 4


def test_colour_moves_the_brightness_within_its_limit_and_keeps_grey_grey():
    grey = IMAGES[:, :1].expand(-1, 3, -1, -1)
    result = augmented(grey, colour=0.2)
    assert (result - grey).mean((1, 2, 3)).abs().max() == pytest.approx(0.19, abs=0.011)
    torch.testing.assert_close(result[:, 0], result[:, 2])


def test_hue_keeps_brightness_and_saturation_and_grey_drops_the_colour():
    images = torch.tensor([0.5, 0.0, -0.2]).view(1, 3, 1, 1).repeat(200, 1, 4, 4)
    colours = augmented(images, hue=1, grey=0.25)[:, :, 0, 0]
    grey = colours.std(1) < 1e-5
    assert grey.float().mean() == pytest.approx(0.25, abs=0.08)
    assert torch.allclose(colours.mean(1), torch.tensor(0.1), atol=1e-5)
    assert torch.allclose(colours[~grey].std(1), images[0, :, 0, 0].std(), atol=1e-5)
    assert set(colours[~grey].argmax(1).tolist()) == {0, 1, 2}
