"""What every refiner offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trigpoint_ml.engine.canvases import CanvasSet, cut_crops, resize, size_of, transform_points
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.geometry import Size, Transform
from trigpoint_ml.localisers.fine import CropMaps, FineStage


class PreviousStages(NamedTuple):
    """The trained stages before a refiner."""

    first_stage: Callable[[Tensor], Tensor]
    """The ensemble's points on one canvas."""
    fine: FineStage | None = None


class Start(NamedTuple):
    """What those stages say of one canvas."""

    points: Tensor
    closeups: CropMaps | None = None


class Refined(NamedTuple):
    """A Gaussian for each landmark, in canvas pixels."""

    points: Tensor
    covariances: Tensor


class Refiner(nn.Module, ABC):
    @abstractmethod
    def fit(self, canvases: CanvasSet, earlier: PreviousStages, trainer: Trainer) -> None: ...

    @abstractmethod
    def refine(self, canvas: Tensor, start: Start) -> Refined:
        """The refiner's own answer. How far it is followed is decided on held-out error."""


# JOINED: What both published refiners look at: crops of 64 pixels from an image of at most 512.


CROP = 64
_IMAGE_SIDE = 512
_LARGEST_SHIFT = CROP / 2 - 1


class CropRefiner(Refiner):
    """Regresses a landmark's offset from the centre of a crop."""

    @abstractmethod
    def fit_offsets(self, images: CanvasSet, earlier: PreviousStages, trainer: Trainer) -> None:
        """Both are in the pixels of the shrunken images."""

    @abstractmethod
    def offsets(self, crops: Tensor) -> Refined:
        """From one crop a landmark."""

    def fit(self, canvases: CanvasSet, earlier: PreviousStages, trainer: Trainer) -> None:
        size = size_of(canvases.pixels)
        shrinking = Transform.resizing(size, _shrunken(size))
        shrunken = PreviousStages(
            lambda image: transform_points(earlier.first_stage(resize(image[None], size)[0]), shrinking)
        )
        self.fit_offsets(canvases.resized(_shrunken(size)), shrunken, trainer)

    @torch.no_grad()
    def refine(self, canvas: Tensor, start: Start) -> Refined:
        size = size_of(canvas)
        shrinking = Transform.resizing(size, _shrunken(size))
        only_image = torch.tensor(0, device=canvas.device)
        image = resize(canvas[None], _shrunken(size))
        crops, centres = cut_crops(image, only_image, transform_points(start.points, shrinking), CROP)
        offsets, covariances = self.offsets(crops)
        scale = covariances.new_tensor(shrinking.scale)
        return Refined(
            transform_points(centres + offsets, shrinking.inverse()), covariances / scale.outer(scale)
        )


def draw_crops(images: CanvasSet, count: int) -> tuple[Tensor, Tensor]:
    """For each landmark, `count` crops shifted uniformly, and its offsets in them; NaN if it has no label."""
    chosen, points = images.draw_labelled(count)
    shifts = torch.empty_like(points).uniform_(-_LARGEST_SHIFT, _LARGEST_SHIFT)
    crops, centres = cut_crops(images.pixels, chosen, points.nan_to_num() + shifts, CROP)
    return crops, points - centres


def _shrunken(size: Size) -> Size:
    return Size(*(round(side * min(1, _IMAGE_SIDE / max(size))) for side in size))
