"""The default localiser: an ImageNet ResNet-18 under a light top-down decoder."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LRScheduler, OneCycleLR

from trigpoint_ml.errors import InputError
from trigpoint_ml.localisers.heatmaps import cell_centres
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.localisers.pretrained import NoPretrainedWeightsError, fetch_weights
from trigpoint_ml.localisers.resnet_encoder import ResNetEncoder
from trigpoint_ml.training.settings import LocaliserSettings

_WEIGHTS = "timm/resnet18.a1_in1k"
_PRETRAINED_WIDTH = 64
_IMAGENET_MEAN, _IMAGENET_DEVIATION = 0.449, 0.226
_TARGET_SIGMA = 3.0


class ResNetLocaliser(Localiser):
    """Each heatmap is a softmax over positions, trained by cross entropy against a normalised Gaussian."""

    def __init__(self, landmarks: int, settings: LocaliserSettings) -> None:
        super().__init__()
        width = self.width = settings.width
        self.encoder = ResNetEncoder(width)
        self.laterals = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in self.encoder.channels)
        self.merges = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
            for _ in self.encoder.channels[1:]
        )
        self.head = nn.Conv2d(width, landmarks, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Logits at stride 4."""
        levels = self.encoder((images - _IMAGENET_MEAN) / _IMAGENET_DEVIATION)
        *finer, features = (lateral(level) for lateral, level in zip(self.laterals, levels, strict=True))
        for skip, merge in zip(reversed(finer), self.merges, strict=True):
            features = merge(skip + functional.interpolate(features, scale_factor=2))
        logits: Tensor = self.head(features)
        return logits.float()

    def heatmaps(self, images: Tensor) -> Tensor:
        logits: Tensor = self(images)
        return logits.flatten(2).softmax(dim=2).view(logits.shape)

    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        logits: Tensor = self(images)
        known = points.isfinite().all(dim=-1)
        x, y = points.nan_to_num()[..., None].unbind(dim=-2)
        columns, rows = cell_centres(logits, images.shape)
        target = _gaussian(rows - y)[..., :, None] * _gaussian(columns - x)[..., None, :]
        cross_entropy = -(target.flatten(2) * logits.flatten(2).log_softmax(dim=2)).sum(dim=2)
        return (cross_entropy * known).sum() / known.sum().clamp(min=1)

    def schedule(self, steps: int) -> LRScheduler:
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.02, fused=True)
        return OneCycleLR(optimiser, max_lr=0.002, total_steps=steps)

    def load_pretrained(self, folder: Path | None) -> None:
        if self.width != _PRETRAINED_WIDTH:
            raise NoPretrainedWeightsError(f"they exist for width {_PRETRAINED_WIDTH} alone")
        weights = fetch_weights(_WEIGHTS, folder)
        try:
            self.encoder.load_imagenet(weights)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{folder}: these are not the weights of {_WEIGHTS}") from error


def _gaussian(offsets: Tensor) -> Tensor:
    return (-0.5 * (offsets / _TARGET_SIGMA) ** 2).softmax(dim=-1)
