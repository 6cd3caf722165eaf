"""The default localiser: an ImageNet ResNet-18 under a light top-down decoder."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.encoders.pretrained import REPOSITORY, NoPretrainedWeightsError, fetch_weights
from trigpoint_ml.encoders.resnet import ResNetEncoder
from trigpoint_ml.engine.heatmaps import gaussian_heatmaps, mean_over_labelled
from trigpoint_ml.engine.precision import Float32Head, mixed_precision
from trigpoint_ml.engine.trainer import Recipe
from trigpoint_ml.errors import InputError
from trigpoint_ml.localisers.localiser import Localiser

STRIDE = 4

_PRETRAINED_WIDTH = 64
_IMAGENET_MEAN, _IMAGENET_DEVIATION = 0.449, 0.226
_TARGET_SIGMA = 2.5


class PyramidLocaliser(Localiser):
    """Each heatmap is a softmax over positions, trained by cross entropy against a normalised Gaussian."""

    recipe = Recipe("adamw", 0.002, "one-cycle")

    def __init__(self, landmarks: int, width: int | None, levels: int = 4) -> None:
        super().__init__()
        width = self.width = width or _PRETRAINED_WIDTH
        self.encoder = ResNetEncoder(width, levels)
        self.laterals = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in self.encoder.channels)
        self.merges = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())
            for _ in self.encoder.channels[1:]
        )
        self.head = Float32Head(width, landmarks)

    def features(self, images: Tensor) -> Tensor:
        """One cell for each `STRIDE` pixels."""
        with mixed_precision(self):
            levels = map(self.dropout, self.encoder((images - _IMAGENET_MEAN) / _IMAGENET_DEVIATION))
            *finer, features = (lateral(level) for lateral, level in zip(self.laterals, levels, strict=True))
            for skip, merge in zip(reversed(finer), self.merges, strict=True):
                features = merge(skip + functional.interpolate(features, scale_factor=2))
        return features  # type: ignore[no-any-return]

    def heatmaps(self, images: Tensor) -> Tensor:
        return spatial_softmax(self.head(self.features(images)))

    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        return cross_entropy(self.head(self.features(images)), points, images.shape)

    def load_pretrained(self, folder: Path | None) -> None:
        if self.width != _PRETRAINED_WIDTH:
            raise NoPretrainedWeightsError(f"they exist for width {_PRETRAINED_WIDTH} alone")
        path = fetch_weights(folder)
        try:
            self.encoder.load_imagenet(load_file(path))
        except (OSError, SafetensorError) as error:
            raise InputError(f"{path}: cannot be read as the weights of {REPOSITORY} ({error})") from error
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{folder}: these are not the weights of {REPOSITORY}") from error


def spatial_softmax(logits: Tensor) -> Tensor:
    return logits.flatten(-2).softmax(dim=-1).view(logits.shape)


def cross_entropy(logits: Tensor, points: Tensor, covered_shape: torch.Size) -> Tensor:
    target = gaussian_heatmaps(logits, points, covered_shape, _TARGET_SIGMA).flatten(-2)
    losses = -(target * logits.flatten(-2).log_softmax(dim=-1)).sum(dim=-1) / target.sum(dim=-1)
    return mean_over_labelled(losses, points)
