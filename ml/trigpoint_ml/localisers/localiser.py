"""What every localiser offers."""

from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler


class Localiser(nn.Module, ABC):
    """Images are (batch, 1, rows, columns) from 0 to 1. Points are (batch, landmarks, xy) in their pixels."""

    @abstractmethod
    def heatmaps(self, images: Tensor) -> Tensor:
        """One map a landmark, covering the whole image at any resolution; never negative."""

    @abstractmethod
    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        """A point that is NaN adds nothing."""

    @abstractmethod
    def schedule(self, steps: int) -> LRScheduler:
        """The method's own learning rates, around its own optimiser."""

    def load_pretrained(self, folder: Path | None) -> None:
        """Start from published weights, where the method has some. Raises `NoPretrainedWeightsError`."""
