"""Localisers that differ by seed, trained one by one and asked together."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.devices import training_precision
from trigpoint_ml.imaging.geometry import Size, Transform
from trigpoint_ml.localisers.heatmaps import read_heatmaps
from trigpoint_ml.localisers.localiser import Localiser
from trigpoint_ml.localisers.resnet import ResNetLocaliser
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.augmentation import augment
from trigpoint_ml.training.canvases import Canvases
from trigpoint_ml.training.plan import Plan
from trigpoint_ml.training.settings import LocaliserSettings
from trigpoint_ml.uncertainty.measures import Readings

LOCALISERS: dict[str, Callable[[int, LocaliserSettings], Localiser]] = {"resnet": ResNetLocaliser}


class Ensemble(nn.Module):
    def __init__(self, landmarks: int, settings: LocaliserSettings, plan: Plan) -> None:
        super().__init__()
        self.settings, self.plan = settings, plan
        self.members = [LOCALISERS[settings.name](landmarks, settings) for _ in range(settings.members)]
        for number, member in enumerate(self.members, start=1):
            self.add_module(f"member{number}", member)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def load_pretrained(self, folder: Path | None) -> None:
        for member in self.members:
            member.load_pretrained(folder)

    def fit(self, canvases: Canvases, progress: Progress) -> None:
        images = torch.cat([_resize(chunk, self.plan.input).half() for chunk in canvases.pixels.split(64)])
        to_input = Transform.resizing(self.plan.canvas, self.plan.input)
        points = canvases.points.new_tensor(to_input.points(canvases.points.double().cpu().numpy()))

        parts = progress.split(*(1 for _ in self.members))
        for number, (member, part) in enumerate(zip(self.members, parts, strict=True), start=1):
            schedule = member.train().schedule(self.settings.steps)
            batches = _shuffled_batches(len(images), self.settings.batch)
            for _ in part.over(range(self.settings.steps), f"Training member {number} of {len(parts)}"):
                batch = next(batches)
                augmented = augment(images[batch].float(), points[batch])
                with training_precision(images.device):
                    loss = member.loss(*augmented)
                loss.backward()
                schedule.optimizer.step()
                schedule.optimizer.zero_grad()
                schedule.step()
            member.eval()

    @torch.no_grad()
    def read(self, canvas: Tensor) -> Readings:
        """In float32 on every device, so that a calibration made on one machine holds on another."""
        image = _resize(canvas[None], self.plan.input)
        heatmaps = torch.cat([member.heatmaps(image) for member in self.members])
        return Readings(
            members=[read_heatmaps(own, canvas.shape) for own in heatmaps],
            mean=read_heatmaps(heatmaps.mean(dim=0), canvas.shape),
        )


def _resize(canvases: Tensor, size: Size) -> Tensor:
    images = canvases[:, None].float()
    return functional.interpolate(images, (size.height, size.width), mode="bilinear", antialias=True)


def _shuffled_batches(count: int, size: int) -> Iterator[list[int]]:
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += torch.randperm(count).tolist()
        yield [waiting.pop() for _ in range(size)]
