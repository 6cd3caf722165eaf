"""Monte Carlo dropout and test-time augmentation."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from trigpoint_ml.imaging.canvas import PADDING
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.uncertainty.measures import AUGMENTATION_MEASURES, DROPOUT_MEASURES

# JOINED: Passes that stand in for an ensemble's members. Each has its own seed, so an image has one answer.


# The turn in radians, the logarithms of scale and gamma, and the shifts: all within what training covers.
_LIMITS = (0.15, 0.1, 0.2, 0.04, 0.04)


def dropout_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    with localiser.dropout.sampling(seed):
        return localiser.heatmaps(images)


def augmented_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    """The heatmaps of a slightly changed image, brought back into the frame of the given one."""
    draws = 2 * torch.rand(len(_LIMITS), generator=torch.Generator().manual_seed(seed)) - 1
    angle, scale, gamma, across, down = draws * torch.tensor(_LIMITS)
    # The sampler's coordinates run from -1 to 1 along both sides, however unequal those are.
    cos, sin, tallness = (
        scale.exp() * angle.cos(),
        scale.exp() * angle.sin(),
        images.shape[2] / images.shape[3],
    )
    change = images.new_tensor(
        [[cos, -sin * tallness, 2 * across], [sin / tallness, cos, 2 * down], [0, 0, 1]]
    )
    changed = (_warp(images - PADDING, change) + PADDING).clamp(0, 1) ** float(gamma.exp())
    return _warp(localiser.heatmaps(changed), change.inverse())


def _warp(pictures: Tensor, to_source: Tensor) -> Tensor:
    grid = functional.affine_grid(to_source[:2].expand(len(pictures), 2, 3), [*pictures.shape], False)
    return functional.grid_sample(pictures, grid, align_corners=False)


PASSES: dict[str, Callable[[Localiser, Tensor, int], Tensor]] = {
    **dict.fromkeys(DROPOUT_MEASURES, dropout_pass),
    **dict.fromkeys(AUGMENTATION_MEASURES, augmented_pass),
}
