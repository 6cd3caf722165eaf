"""Heatmaps that are regressed on Gaussians with a peak of 1, as both U-Nets' are."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from trigpoint_ml.localisers.heatmaps import gaussian_heatmaps, mean_where_known

SIGMA_A_SIDE = 8 / 512

# The network leaves a faint floor all over the image, which would swamp the spread of its peak.
_FLOOR = 0.1


def squared_error(heatmaps: Tensor, points: Tensor, covered_shape: Sequence[int], sigma: float) -> Tensor:
    target = gaussian_heatmaps(heatmaps, points, covered_shape, sigma)
    return mean_where_known((heatmaps - target).square().mean(dim=(-2, -1)), points)


def peaks_alone(regressed: Tensor, sigma: float) -> Tensor:
    """With no floor, and in cells of about half a sigma."""
    heatmaps = functional.avg_pool2d(regressed, max(1, int(sigma / 2)))
    return heatmaps * (heatmaps > _FLOOR * heatmaps.amax(dim=(-2, -1), keepdim=True)).float()
