"""What every localiser offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.plan import Augmentation
from trigpoint_ml.engine.trainer import Recipe


class Localiser(nn.Module, ABC):
    """Images are (batch, 1, rows, columns) from 0 to 1. Points are (batch, landmarks, xy) in their pixels."""

    recipe: ClassVar[Recipe]
    """The method's own optimiser and learning rates."""
    augmentation: ClassVar[Augmentation | None] = None
    """Where the method has its own, in place of the plan's."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = FeatureDropout()
        """Every method passes its inner features through this."""

    @abstractmethod
    def heatmaps(self, images: Tensor) -> Tensor:
        """One map a landmark, covering the whole image at any resolution; never negative."""

    @abstractmethod
    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        """A point that is NaN adds nothing."""

    def samples(self, images: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """What `loss` is given of a batch, where the method does not learn from whole images."""
        return images, points

    def load_pretrained(self, folder: Path | None) -> None:
        """Start from published weights, where the method has some. Raises `NoPretrainedWeightsError`."""


# JOINED: Dropout of whole features, which can stay on after training for Monte Carlo passes.


class FeatureDropout(nn.Module):
    """Does nothing until it is given a rate."""

    def __init__(self) -> None:
        super().__init__()
        self.rate = 0.0
        self._masks: torch.Generator | None = None

    @contextmanager
    def sampling(self, seed: int) -> Iterator[None]:
        """The seed alone decides the masks, so an image gets one answer in any batch and on any device."""
        self._masks = torch.Generator().manual_seed(seed)
        try:
            yield
        finally:
            self._masks = None

    def forward(self, features: Tensor) -> Tensor:
        if self._masks is None:
            return functional.dropout2d(features, self.rate, self.training)
        kept = torch.rand(features.shape[1], 1, 1, generator=self._masks) >= self.rate
        return features * (kept / (1 - self.rate)).to(features)
