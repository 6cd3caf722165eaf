"""The first stage: localisers that see the whole image, differ by seed, and are asked together."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.plan import Plan
from trigpoint_ml.config.settings import LocaliserName, Settings
from trigpoint_ml.engine.augmentation import augment
from trigpoint_ml.engine.canvases import Canvases, resize
from trigpoint_ml.engine.devices import Batch
from trigpoint_ml.engine.heatmaps import read_members
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.geometry import Transform
from trigpoint_ml.imaging.canvas import PADDING
from trigpoint_ml.localisers.lannu_net import LannUNet
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.localisers.phd import PatchLocaliser, read_votes
from trigpoint_ml.localisers.phd_former import PHDFormer
from trigpoint_ml.localisers.phd_net import PHDNet
from trigpoint_ml.localisers.phd_resnet import PHDResNet
from trigpoint_ml.localisers.resnet import ResNetLocaliser
from trigpoint_ml.localisers.u_net import UNet
from trigpoint_ml.uncertainty.measures import AUGMENTATION_MEASURES, DROPOUT_MEASURES, VOTE_MEASURES, Readings

LOCALISERS: dict[LocaliserName, Callable[..., Localiser]] = {
    "resnet": lambda landmarks, width, size: ResNetLocaliser(landmarks, width),
    "lannu-net": lambda landmarks, width, size: LannUNet(landmarks, width, size).start_cold(),
    "u-net": UNet,
    "phd-net": PHDNet,
    "phd-resnet": PHDResNet,
    "phd-former": PHDFormer,
}


class Ensemble(nn.Module):
    def __init__(self, landmarks: int, settings: Settings, plan: Plan) -> None:
        super().__init__()
        self.settings, self.plan, own = settings, plan, settings.localiser
        self.members = [LOCALISERS[own.name](landmarks, own.width, plan.input) for _ in range(own.members)]
        for number, member in enumerate(self.members, start=1):
            member.dropout.rate = settings.dropout
            self.add_module(f"member{number}", member)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, canvases: Canvases, course: Trainer) -> None:
        inputs = canvases.resized(self.plan.input)
        parts = course.split(*(1 for _ in self.members))
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), start=1):
            stage = f"Training member {number} of {len(parts)}"
            part.reseed(stage)
            epochs = ceil(part.steps * self.settings.localiser.batch / len(inputs))
            order = torch.rand(epochs, len(inputs)).argsort(dim=1).flatten()
            schedule = member.recipe.changed(self.settings.schedule).schedule(member)
            part.optimise(stage, member, schedule, partial(self._batch, member, inputs, order))

    def inputs(self, canvases: Tensor) -> Tensor:
        return resize(canvases, self.plan.input)[:, None]

    def heatmaps(self, inputs: Tensor) -> Tensor:
        """(images, members, landmarks, rows, columns)."""
        return torch.stack([member.heatmaps(inputs) for member in self.members], dim=1)

    def read(self, inputs: Tensor, heatmaps: Tensor) -> list[Readings]:
        """What the measure needs to know of each input, given the members' heatmaps of it."""
        if one_pass := PASSES.get(self.settings.measure):
            turns = zip(range(self.settings.passes.count), cycle(self.members))
            heatmaps = torch.stack([one_pass(member, inputs, seed) for seed, member in turns], dim=1)
        readings = read_members(heatmaps, self.plan.canvas[::-1], self.plan.tolerance)
        if self.settings.measure not in VOTE_MEASURES:
            return readings
        voters = [member for member in self.members if isinstance(member, PatchLocaliser)]
        votes = read_votes(voters, inputs, Transform.resizing(self.plan.input, self.plan.canvas))
        return [each._replace(votes=own) for each, own in zip(readings, votes, strict=True)]

    def _batch(self, member: Localiser, inputs: Canvases, order: Tensor, step: int) -> Batch:
        size = self.settings.localiser.batch
        batch = order[step * size : (step + 1) * size]
        images, points = inputs.pictures(batch)[:, None], inputs.points[batch]
        limits = (member.augmentation or self.plan.augmentation).changed(self.settings.augmentation)
        return Batch(member.loss, member.samples(*augment(images, points, limits)))


# JOINED: Passes that stand in for an ensemble's members. Each has its own seed, so an image has one answer.


# The turn in radians, the logarithms of scale and gamma, and the shifts: all within what training covers.
_LIMITS = (0.15, 0.1, 0.2, 0.04, 0.04)


def dropout_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    with localiser.dropout.sampling(seed):
        return localiser.heatmaps(images)


def augmented_pass(localiser: Localiser, images: Tensor, seed: int) -> Tensor:
    """The heatmaps of a slightly changed image, brought back into the frame of the given one."""
    draws = 2 * torch.rand(len(_LIMITS), generator=torch.Generator().manual_seed(seed)) - 1
    angle, scale, gamma, across, down = draws * torch.tensor(_LIMITS)
    # The sampler's coordinates run from -1 to 1 along both sides, however unequal those are.
    cos, sin, tallness = (
        scale.exp() * angle.cos(),
        scale.exp() * angle.sin(),
        images.shape[2] / images.shape[3],
    )
    change = images.new_tensor(
        [[cos, -sin * tallness, 2 * across], [sin / tallness, cos, 2 * down], [0, 0, 1]]
    )
    changed = (_warp(images - PADDING, change) + PADDING).clamp(0, 1) ** float(gamma.exp())
    return _warp(localiser.heatmaps(changed), change.inverse())


def _warp(pictures: Tensor, to_source: Tensor) -> Tensor:
    grid = functional.affine_grid(to_source[:2].expand(len(pictures), 2, 3), [*pictures.shape], False)
    return functional.grid_sample(pictures, grid, align_corners=False)


PASSES: dict[str, Callable[[Localiser, Tensor, int], Tensor]] = {
    **dict.fromkeys(DROPOUT_MEASURES, dropout_pass),
    **dict.fromkeys(AUGMENTATION_MEASURES, augmented_pass),
}
