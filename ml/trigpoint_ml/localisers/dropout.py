"""Dropout of whole features, which can stay on after training for Monte Carlo passes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional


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
