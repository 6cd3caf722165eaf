"""Monte Carlo dropout and test-time augmentation, whose passes stand in for an ensemble's members.

Each pass has a fixed seed, so an image always gets the same prediction.
"""

import torch
from torch import Tensor
from torch.nn import functional

from trigpoint_ml.imaging.canvas import PADDING
from trigpoint_ml.localisers.localiser import Localiser

# The rotation in radians, the logarithms of scale and gamma, and the shifts. Training covers all of them.
_LIMITS = (0.15, 0.1, 0.2, 0.04, 0.04)


def dropout_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    with localiser.dropout.sampling(seed):
        return localiser.heatmaps(images)


def augmented_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    """Return the heatmaps of a slightly changed image, warped back into the frame of the given one."""
    draws = 2 * torch.rand(len(_LIMITS), generator=torch.Generator().manual_seed(seed)) - 1
    angle, scale, gamma, across, down = draws * torch.tensor(_LIMITS)
    # The sampler's coordinates run from -1 to 1 along both sides, however unequal those are.
    cos, sin = scale.exp() * angle.cos(), scale.exp() * angle.sin()
    aspect = images.shape[2] / images.shape[3]
    change = images.new_tensor([[cos, -sin * aspect, 2 * across], [sin / aspect, cos, 2 * down], [0, 0, 1]])
    changed = (_warp(images - PADDING, change) + PADDING).clamp(0, 1) ** float(gamma.exp())
    return _warp(localiser.heatmaps(changed), change.inverse())


def _warp(images: Tensor, to_source: Tensor) -> Tensor:
    grid = functional.affine_grid(to_source[:2].expand(len(images), 2, 3), [*images.shape], False)
    return functional.grid_sample(images, grid, align_corners=False)


PASSES = {"dropout": dropout_pass, "augmentation": augmented_pass}
