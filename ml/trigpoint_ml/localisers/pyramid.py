"""The default localiser: a light top-down decoder (a feature pyramid) on any encoder."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.plan import INPUT_STRIDE
from trigpoint_ml.config.registry import ENCODERS
from trigpoint_ml.config.settings import LocaliserSettings
from trigpoint_ml.encoders.encoder import Encoder
from trigpoint_ml.engine.heatmaps import gaussian_heatmaps, mean_over_labelled
from trigpoint_ml.engine.precision import Float32Head, mixed_precision
from trigpoint_ml.engine.trainer import Recipe
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.localiser import Localiser

_TARGET_SIGMA = 2.5


def build_pyramid(landmarks: int, settings: LocaliserSettings, size: Size) -> "PyramidLocaliser":
    return PyramidLocaliser(landmarks, ENCODERS[settings.encoder].build(settings.width, INPUT_STRIDE))


class PyramidLocaliser(Localiser):
    """Each heatmap is a softmax over positions, trained by cross entropy against a normalised Gaussian."""

    recipe = Recipe("adamw", 0.002, "one-cycle")

    def __init__(self, landmarks: int, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.channels[0]
        self.scales = [coarse // fine for fine, coarse in pairwise(encoder.strides)][::-1]
        self.laterals = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in encoder.channels)
        self.merges = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
            for _ in self.scales
        )
        self.head = Float32Head(width, landmarks)

    def features(self, images: Tensor) -> Tensor:
        """Return the head's input, which has the stride and the channels of the encoder's finest map."""
        with mixed_precision(self):
            maps = map(self.dropout, self.encoder(images))
            *finer, features = (lateral(each) for lateral, each in zip(self.laterals, maps, strict=True))
            for skip, merge, scale in zip(reversed(finer), self.merges, self.scales, strict=True):
                features = merge(skip + functional.interpolate(features, scale_factor=scale))
        return features  # type: ignore[no-any-return]

    def heatmaps(self, images: Tensor) -> Tensor:
        return spatial_softmax(self.head(self.features(images)))

    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        return cross_entropy(self.head(self.features(images)), points, images.shape)

    def load_pretrained(self, folder: Path | None) -> None:
        self.encoder.load_pretrained(folder)


def spatial_softmax(logits: Tensor) -> Tensor:
    return logits.flatten(-2).softmax(dim=-1).view(logits.shape)


def cross_entropy(logits: Tensor, points: Tensor, image_shape: torch.Size) -> Tensor:
    target = gaussian_heatmaps(logits, points, image_shape, _TARGET_SIGMA).flatten(-2)
    losses = -(target * logits.flatten(-2).log_softmax(dim=-1)).sum(dim=-1) / target.sum(dim=-1)
    return mean_over_labelled(losses, points)
