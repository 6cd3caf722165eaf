"""The second stage: shallower networks that look closely at a crop around each landmark."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trigpoint_ml.config.plan import Augmentation, TrainingPlan
from trigpoint_ml.config.settings import FineSettings
from trigpoint_ml.engine.augmentation import augment
from trigpoint_ml.engine.batches import Batch
from trigpoint_ml.engine.canvases import CanvasSet, cut_crops
from trigpoint_ml.engine.heatmaps import decode_ensemble, to_numpy
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.pyramid import PyramidLocaliser, cross_entropy, spatial_softmax
from trigpoint_ml.uncertainty.measures import EnsembleOutput

_LEVELS = 3
# Shares of the crop's side: how far the first stage is taken to miss, and the room to turn the crop in.
_JITTER, _ROOM = 0.065, 1.5
# Bounds the memory and the time of a step, whatever the protocol's count of landmarks.
_FEWEST_CROPS, _MOST_CROPS = 8, 32


class CropMaps(NamedTuple):
    """Of square crops, one for each image and landmark."""

    heatmaps: Tensor
    """(images, members, landmarks, rows, columns)."""
    features: Tensor
    """The first member's: (images, landmarks, features, rows, columns)."""

    def of_image(self, index: int) -> "CropMaps":
        return CropMaps(self.heatmaps[index, None], self.features[index, None])


class FineStage(nn.Module):
    """A network serves all landmarks: a crop is read through its own landmark's row of the head."""

    def __init__(self, landmarks: int, settings: FineSettings, plan: TrainingPlan) -> None:
        super().__init__()
        self.landmarks, self.plan = landmarks, plan
        self.members = [PyramidLocaliser(landmarks, settings.width, _LEVELS) for _ in range(settings.members)]
        for number, member in enumerate(self.members, start=1):
            self.add_module(f"member{number}", member)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, canvases: CanvasSet, trainer: Trainer) -> None:
        parts = trainer.split(*(1 for _ in self.members))
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), start=1):
            stage = f"Training fine network {number} of {len(parts)}"
            part.optimise(
                stage, member, member.recipe.schedule(member), partial(self._batch, member, canvases)
            )

    def look(self, canvases: Tensor, points: Tensor) -> tuple[list[EnsembleOutput], CropMaps]:
        """Around `points` (images, landmarks, xy). The readings are in canvas pixels."""
        images = torch.arange(len(canvases), device=canvases.device)[:, None]
        crops, centres = cut_crops(canvases, images, points.nan_to_num(), self.plan.crop)
        closeups = self.closeups(crops)
        readings = decode_ensemble(closeups.heatmaps, crops.shape, self.plan.tolerance)
        corners = to_numpy(centres) - (self.plan.crop - 1) / 2
        return [
            EnsembleOutput(members + corner, peaks, mean._replace(points=mean.points + corner))
            for (members, peaks, mean, _), corner in zip(readings, corners, strict=True)
        ], closeups

    def closeups(self, crops: Tensor) -> CropMaps:
        """From (images, landmarks, rows, columns)."""
        owners = torch.arange(self.landmarks, device=crops.device).repeat(len(crops))
        batch = crops.flatten(0, 1)[:, None]
        heatmaps = []
        for member in reversed(self.members):
            features = member.features(batch).float()
            heatmaps.append(spatial_softmax(_own_logits(member, features, owners)))
        by_image = partial(torch.unflatten, dim=0, sizes=crops.shape[:2])
        return CropMaps(torch.stack([by_image(each) for each in heatmaps[::-1]], dim=1), by_image(features))

    def training_crops(
        self, canvases: CanvasSet, images: Tensor, points: Tensor, limits: Augmentation
    ) -> tuple[Tensor, Tensor]:
        """Augmented crops (crops, 1, rows, columns) near `points`, and where those lie in them."""
        side, room = self.plan.crop, round(self.plan.crop * _ROOM)
        near = points.nan_to_num() + torch.randn_like(points) * _JITTER * side
        crops, centres = cut_crops(canvases.pixels, images, near, room)
        inside = points - centres + (room - 1) / 2
        still = limits.model_copy(update={"shift": 0})
        return augment(crops[:, None], inside[:, None], still, Size(side, side))

    def _batch(self, member: PyramidLocaliser, canvases: CanvasSet, step: int) -> Batch:
        images, points = canvases.draw_labelled(-(-_FEWEST_CROPS // self.landmarks))
        chosen = torch.randperm(images.numel(), device=images.device)[:_MOST_CROPS]
        crops, targets = self.training_crops(
            canvases, images.flatten()[chosen], points.flatten(0, 1)[chosen], self.plan.augmentation
        )
        return Batch(partial(_loss, member), (crops, targets, chosen // images.shape[1]))


def _loss(member: PyramidLocaliser, crops: Tensor, targets: Tensor, landmarks: Tensor) -> Tensor:
    logits = _own_logits(member, member.features(crops).float(), landmarks)
    return cross_entropy(logits[:, None], targets, crops.shape)


def _own_logits(member: PyramidLocaliser, features: Tensor, landmarks: Tensor) -> Tensor:
    # Not einsum, whose gradient is not channels-last and slows every layer below.
    return (features * member.head.weight[landmarks]).sum(dim=1)
