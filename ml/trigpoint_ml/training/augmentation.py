"""Random changes of pose and exposure, applied to images and their points alike."""

import torch
from torch import Tensor
from torch.nn import functional

_ROTATION_RADIANS = 0.2
_SCALE = 0.1
_SHIFT = 0.05
_LOG_GAMMA = 0.4


def augment(images: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Images are (batch, 1, rows, columns). A point that leaves the picture becomes NaN."""
    batch, _, height, width = images.shape
    size = images.new_tensor([width, height])
    centre = (size - 1) / 2

    def uniform(limit: float, *shape: int) -> Tensor:
        return images.new_empty(batch, *shape).uniform_(-limit, limit)

    angle, scale, shift = uniform(_ROTATION_RADIANS), 1 + uniform(_SCALE, 1, 1), uniform(_SHIFT, 1, 2) * size
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(batch, 2, 2)

    moved = (points - centre) @ rotation.mT * scale + shift + centre
    outside = ((moved - centre).abs() > size / 2).any(dim=-1, keepdim=True)

    # The sampler needs the way back, from output to input, with each side running from -1 to 1.
    back = rotation.mT / scale / size[:, None]
    theta = torch.cat([back * size, -2 * back @ shift.mT], dim=2)
    grid = functional.affine_grid(theta, list(images.shape), align_corners=False)
    warped = functional.grid_sample(images, grid, align_corners=False)
    return warped.clamp(0, 1) ** uniform(_LOG_GAMMA, 1, 1, 1).exp(), moved.masked_fill(outside, torch.nan)
