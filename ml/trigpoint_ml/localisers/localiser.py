"""What every localiser offers."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from torch import Tensor, nn

from trigpoint_ml.localisers.dropout import FeatureDropout
from trigpoint_ml.training.plan import Augmentation
from trigpoint_ml.training.schedules import Recipe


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
