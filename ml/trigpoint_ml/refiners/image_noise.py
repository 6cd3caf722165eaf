"""Observation noise that depends on the image."""

import torch
from torch import Tensor, nn

_FLOOR = 1e-3


class ImageNoise(nn.Module):
    """The heatmap's covariance, less its target's blur, then stretched for the landmark and the features."""

    def __init__(self, landmarks: int, features: int) -> None:
        super().__init__()
        self.stretch = nn.Parameter(torch.eye(2).repeat(landmarks, 1, 1, 1))
        self.blur = nn.Parameter(torch.zeros(()))
        last = nn.Linear(features, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.scale = nn.Sequential(nn.LayerNorm(features, elementwise_affine=False), nn.Dropout(0.3), last)

    def forward(self, features: Tensor, spreads: Tensor) -> Tensor:
        """(landmarks, crops, features) and (landmarks, crops, 2, 2), to covariances like the latter."""
        variances, axes = torch.linalg.eigh(spreads)
        sharpened = variances.square() / (variances + self.blur.exp())
        root: Tensor = self.stretch @ axes * (sharpened + _FLOOR).sqrt()[..., None, :]
        # Bounded, since an image unlike any in training must not get a vanishing noise.
        scale: Tensor = (self.scale(features) / 4).tanh().exp()
        return root @ root.mT * scale[..., None] + _FLOOR * torch.eye(2, device=root.device)
