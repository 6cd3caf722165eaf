"""What every refiner offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

from trigpoint_ml.localisers.fine import Closeups, FineStage
from trigpoint_ml.training.canvases import Canvases
from trigpoint_ml.training.course import Course


class Earlier(NamedTuple):
    """The trained stages before a refiner."""

    first_stage: Callable[[Tensor], Tensor]
    """The ensemble's points on one canvas."""
    fine: FineStage | None = None


class Start(NamedTuple):
    """What those stages say of one canvas."""

    points: Tensor
    closeups: Closeups | None = None


class Refined(NamedTuple):
    """A Gaussian for each landmark, in canvas pixels."""

    points: Tensor
    covariances: Tensor


class Refiner(nn.Module, ABC):
    @abstractmethod
    def fit(self, canvases: Canvases, earlier: Earlier, course: Course) -> None: ...

    @abstractmethod
    def refine(self, canvas: Tensor, start: Start) -> Refined:
        """The refiner's own answer. How far it is followed is decided on held-out error."""
