"""Square crops on whole pixels, so that no interpolation blurs them."""

import torch
from torch import Tensor


def cut_crops(canvases: Tensor, images: Tensor, centres: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Crops of `canvases[images]` around `centres` (..., xy), and the centres that rounding left them with.

    Beyond the canvas, its edge repeats.
    """
    corners = (centres - (side - 1) / 2).round().long()
    steps = torch.arange(side, device=canvases.device)
    columns = (corners[..., :1] + steps).clamp(0, canvases.shape[2] - 1)
    rows = (corners[..., 1:] + steps).clamp(0, canvases.shape[1] - 1)
    crops = canvases[images[..., None, None], rows[..., :, None], columns[..., None, :]]
    return crops.float(), corners + (side - 1) / 2
