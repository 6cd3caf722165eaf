"""Recognising a mirrored or inverted image, by which way round the first member makes most sense of it."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trigpoint_ml.localisers.ensemble import Ensemble
from trigpoint_ml.localisers.heatmaps import read_heatmaps
from trigpoint_ml.localisers.shape import Shape

# In units of confusion. Another pose must be clearly better than the image as it came.
_MARGIN = 0.4


class Pose(NamedTuple):
    mirrored: bool = False
    inverted: bool = False

    def apply(self, pictures: Tensor) -> Tensor:
        pictures = pictures.flip(-1) if self.mirrored else pictures
        return 1 - pictures if self.inverted else pictures


class PoseFinder(nn.Module):
    taught: Tensor
    usual_confusion: Tensor

    def __init__(self, landmarks: int, can_mirror: bool) -> None:
        super().__init__()
        self.poses = [Pose(*pose) for pose in product([False, True][: 1 + can_mirror], [False, True])]
        self.shape = Shape(landmarks)
        self.register_buffer("taught", torch.ones(landmarks, dtype=torch.bool))
        self.register_buffer("usual_confusion", torch.tensor(0.0, dtype=torch.float64))

    def find(self, ensemble: Ensemble, inputs: Tensor, heatmaps: Tensor) -> Pose:
        """For one image, given the first member's heatmaps of it as it came."""
        as_is = self.confusions(ensemble, heatmaps[None])
        if not as_is > self.usual_confusion + _MARGIN:
            return Pose()
        others = torch.stack([pose.apply(inputs) for pose in self.poses[1:]])
        confusions = self.confusions(ensemble, ensemble.members[0].heatmaps(others)) + _MARGIN
        return self.poses[int(torch.cat([as_is, confusions]).argmin())]

    def confusions(self, ensemble: Ensemble, heatmaps: Tensor) -> Tensor:
        """For each image, the mean logarithm of how wide its heatmaps are and how odd their shape is."""
        tolerance = ensemble.plan.tolerance
        reading = read_heatmaps(heatmaps, ensemble.plan.canvas[::-1], tolerance)
        points, spreads = map(self.usual_confusion.new_tensor, (reading.points, reading.radial_errors))
        return (spreads * (self.shape.misfits(points) + tolerance)).log()[:, self.taught].mean(dim=1)
