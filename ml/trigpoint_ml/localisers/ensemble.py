"""The first stage: localisers that see the whole image, differ by seed, and are asked together."""

from collections.abc import Callable
from functools import partial
from math import ceil

import torch
from torch import Tensor, nn

from trigpoint_ml.localisers.heatmaps import read_members
from trigpoint_ml.localisers.lannu_net import LannUNet
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.localisers.resnet import ResNetLocaliser
from trigpoint_ml.training.augmentation import augment
from trigpoint_ml.training.canvases import Canvases, resize
from trigpoint_ml.training.course import Course
from trigpoint_ml.training.plan import Plan
from trigpoint_ml.training.settings import LocaliserSettings
from trigpoint_ml.uncertainty.measures import Readings

LOCALISERS: dict[str, Callable[..., Localiser]] = {
    "resnet": lambda landmarks, width, size: ResNetLocaliser(landmarks, width),
    "lannu-net": LannUNet,
}


class Ensemble(nn.Module):
    def __init__(self, landmarks: int, settings: LocaliserSettings, plan: Plan) -> None:
        super().__init__()
        self.batch, self.plan = settings.batch, plan
        build = LOCALISERS[settings.name]
        self.members = [build(landmarks, settings.width, plan.input) for _ in range(settings.members)]
        for number, member in enumerate(self.members, start=1):
            self.add_module(f"member{number}", member)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, canvases: Canvases, course: Course) -> None:
        inputs = canvases.resized(self.plan.input)
        parts = course.split(*(1 for _ in self.members))
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), start=1):
            stage = f"Training member {number} of {len(parts)}"
            part.reseed(stage)
            epochs = ceil(part.steps * self.batch / len(inputs))
            order = torch.rand(epochs, len(inputs)).argsort(dim=1).flatten()
            part.optimise(stage, member, member.schedule(), partial(self._loss, member, inputs, order))

    def inputs(self, canvases: Tensor) -> Tensor:
        return resize(canvases, self.plan.input)[:, None]

    def heatmaps(self, inputs: Tensor) -> Tensor:
        """(images, members, landmarks, rows, columns)."""
        return torch.stack([member.heatmaps(inputs) for member in self.members], dim=1)

    def read(self, heatmaps: Tensor) -> list[Readings]:
        return read_members(heatmaps, self.plan.canvas[::-1], self.plan.tolerance)

    def _loss(self, member: Localiser, inputs: Canvases, order: Tensor, step: int) -> Tensor:
        batch = order[step * self.batch : (step + 1) * self.batch]
        images, points = inputs.pixels[batch, None].float(), inputs.points[batch]
        return member.loss(*augment(images, points, member.augmentation or self.plan.augmentation))
