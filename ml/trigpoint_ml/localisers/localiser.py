"""What every localiser offers."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from torch import Tensor, nn

from trigpoint_ml.training.course import Schedule
from trigpoint_ml.training.plan import Augmentation


class Localiser(nn.Module, ABC):
    """Images are (batch, 1, rows, columns) from 0 to 1. Points are (batch, landmarks, xy) in their pixels."""

    augmentation: ClassVar[Augmentation | None] = None
    """Where the method has its own, in place of the plan's."""

    @abstractmethod
    def heatmaps(self, images: Tensor) -> Tensor:
        """One map a landmark, covering the whole image at any resolution; never negative."""

    @abstractmethod
    def loss(self, images: Tensor, points: Tensor) -> Tensor:
        """A point that is NaN adds nothing."""

    @abstractmethod
    def schedule(self) -> Schedule:
        """The method's own optimiser and learning rates."""

    def load_pretrained(self, folder: Path | None) -> None:
        """Start from published weights, where the method has some. Raises `NoPretrainedWeightsError`."""
