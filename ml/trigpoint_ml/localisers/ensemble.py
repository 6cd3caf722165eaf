"""The first stage: localisers that see the whole image, differ by seed, and are asked together."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from math import ceil

import torch
from torch import Tensor, nn

from trigpoint_ml.config.plan import TrainingPlan
from trigpoint_ml.config.settings import LocaliserName, TrainingSettings
from trigpoint_ml.engine.augmentation import augment
from trigpoint_ml.engine.batches import Batch
from trigpoint_ml.engine.canvases import CanvasSet, resize
from trigpoint_ml.engine.heatmaps import decode_ensemble
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.geometry import Transform
from trigpoint_ml.localisers.lannu_net import LannUNet
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.localisers.passes import PASSES
from trigpoint_ml.localisers.phd import PatchLocaliser, collect_votes
from trigpoint_ml.localisers.phd_former import PHDFormer
from trigpoint_ml.localisers.phd_net import PHDNet
from trigpoint_ml.localisers.phd_resnet import PHDResNet
from trigpoint_ml.localisers.pyramid import PyramidLocaliser
from trigpoint_ml.localisers.u_net import UNet
from trigpoint_ml.uncertainty.measures import VOTE_MEASURES, EnsembleOutput

LOCALISERS: dict[LocaliserName, Callable[..., Localiser]] = {
    "resnet": lambda landmarks, width, size: PyramidLocaliser(landmarks, width),
    "lannu-net": lambda landmarks, width, size: LannUNet(landmarks, width, size).start_cold(),
    "u-net": UNet,
    "phd-net": PHDNet,
    "phd-resnet": PHDResNet,
    "phd-former": PHDFormer,
}


class Ensemble(nn.Module):
    def __init__(self, landmarks: int, settings: TrainingSettings, plan: TrainingPlan) -> None:
        super().__init__()
        self.settings, self.plan, own = settings, plan, settings.localiser
        self.members = [LOCALISERS[own.name](landmarks, own.width, plan.input) for _ in range(own.members)]
        for number, member in enumerate(self.members, start=1):
            member.dropout.rate = settings.dropout
            self.add_module(f"member{number}", member)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, canvases: CanvasSet, trainer: Trainer) -> None:
        inputs = canvases.resized(self.plan.input)
        parts = trainer.split(*(1 for _ in self.members))
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), start=1):
            stage = f"Training member {number} of {len(parts)}"
            part.reseed(stage)
            epochs = ceil(part.steps * self.settings.localiser.batch / len(inputs))
            order = torch.rand(epochs, len(inputs)).argsort(dim=1).flatten()
            schedule = member.recipe.with_changes(self.settings.schedule).schedule(member)
            part.optimise(stage, member, schedule, partial(self._batch, member, inputs, order))

    def inputs(self, canvases: Tensor) -> Tensor:
        return resize(canvases, self.plan.input)[:, None]

    def heatmaps(self, inputs: Tensor) -> Tensor:
        """(images, members, landmarks, rows, columns)."""
        return torch.stack([member.heatmaps(inputs) for member in self.members], dim=1)

    def read(self, inputs: Tensor, heatmaps: Tensor) -> list[EnsembleOutput]:
        """What the measure needs to know of each input, given the members' heatmaps of it."""
        if one_pass := PASSES.get(self.settings.measure):
            turns = zip(range(self.settings.passes.count), cycle(self.members))
            heatmaps = torch.stack([one_pass(member, inputs, seed) for seed, member in turns], dim=1)
        readings = decode_ensemble(heatmaps, self.plan.canvas[::-1], self.plan.tolerance)
        if self.settings.measure not in VOTE_MEASURES:
            return readings
        voters = [member for member in self.members if isinstance(member, PatchLocaliser)]
        votes = collect_votes(voters, inputs, Transform.resizing(self.plan.input, self.plan.canvas))
        return [each._replace(votes=own) for each, own in zip(readings, votes, strict=True)]

    def _batch(self, member: Localiser, inputs: CanvasSet, order: Tensor, step: int) -> Batch:
        size = self.settings.localiser.batch
        batch = order[step * size : (step + 1) * size]
        images, points = inputs.pictures(batch)[:, None], inputs.points[batch]
        limits = (member.augmentation or self.plan.augmentation).with_changes(self.settings.augmentation)
        return Batch(member.loss, member.samples(*augment(images, points, limits)))
