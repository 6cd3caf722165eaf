"""Reading points, peaks and spreads from heatmaps."""

from collections.abc import Sequence

import torch
from torch import Tensor

from trigpoint_ml.arrays import Floats
from trigpoint_ml.imaging.geometry import Size, Transform
from trigpoint_ml.uncertainty.measures import Reading

_PEAK_RADIUS_CELLS = 2


def cell_centres(heatmaps: Tensor, covered_shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The x of each column and the y of each row, in the pixels of the picture that the heatmaps cover."""
    *_, rows, columns = heatmaps.shape
    to_picture = Transform.resizing(Size(columns, rows), Size(covered_shape[-1], covered_shape[-2]))
    x, y = (
        torch.arange(cells, device=heatmaps.device) * float(scale) + float(offset)
        for cells, scale, offset in zip((columns, rows), to_picture.scale, to_picture.offset, strict=True)
    )
    return x, y


def read_heatmaps(heatmaps: Tensor, covered_shape: Sequence[int]) -> Reading:
    """Read (landmarks, rows, columns). The point is the weighted mean of the cells around the peak."""
    heat = heatmaps.flatten(1)
    peaks, hottest = heat.max(dim=1)
    columns, rows = cell_centres(heatmaps, covered_shape)
    centres = torch.cartesian_prod(rows, columns).flip(1)
    cells = torch.cartesian_prod(*(torch.arange(side, device=heat.device) for side in heatmaps.shape[1:]))

    near_peak = (cells - cells[hottest, None]).abs().amax(dim=-1) <= _PEAK_RADIUS_CELLS
    points = _normalised(heat * near_peak) @ centres

    mass, offsets = _normalised(heat), centres - points[:, None]
    return Reading(
        points=_array(points),
        peaks=_array(peaks),
        covariances=_array((offsets * mass[..., None]).mT @ offsets),
        radial_errors=_array((offsets.norm(dim=-1) * mass).sum(dim=1)),
    )


def _normalised(heat: Tensor) -> Tensor:
    return heat / heat.sum(dim=1, keepdim=True)


def _array(tensor: Tensor) -> Floats:
    return tensor.double().cpu().numpy()
