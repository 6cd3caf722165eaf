"""What every refiner offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

from trigpoint_ml.progress import Progress
from trigpoint_ml.training.canvases import Canvases


class Refined(NamedTuple):
    """A Gaussian for each landmark, in canvas pixels."""

    points: Tensor
    covariances: Tensor


class Refiner(nn.Module, ABC):
    @abstractmethod
    def fit(self, canvases: Canvases, first_stage: Callable[[Tensor], Tensor], progress: Progress) -> None:
        """`first_stage` gives the ensemble's points on a canvas."""

    @abstractmethod
    def refine(self, canvas: Tensor, points: Tensor) -> Refined:
        """The refiner's own answer. How far it is followed is decided on held-out error."""
