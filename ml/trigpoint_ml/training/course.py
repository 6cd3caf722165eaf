"""The one loop that trains every network, and resumes it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic
from typing import NamedTuple

import torch
from fsspec.implementations.dirfs import DirFileSystem
from torch import Tensor, nn
from torch.optim import Optimizer

from trigpoint_ml.batches import Batch, BatchLimit, backpropagate
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.checkpoints import Checkpoint

CHECKPOINT_SECONDS = 60.0
_POINTS_A_CURVE = 30


class Schedule(NamedTuple):
    optimiser: Optimizer
    rate: Callable[[float], float]
    """The learning rate, from the share of the steps that is done."""


@dataclass(frozen=True)
class Course:
    """One stage's part of a training."""

    steps: int
    progress: Progress
    seed: int = 0
    checkpoints: DirFileSystem | None = None

    def split(self, *weights: float) -> list["Course"]:
        return [replace(self, progress=part) for part in self.progress.split(*weights)]

    def reseed(self, purpose: str) -> None:
        """No random draw depends on an earlier one, so a resumed training ends as an unbroken one does."""
        torch.manual_seed(zlib.crc32(purpose.encode(), self.seed))

    def optimise(
        self, stage: str, network: nn.Module, schedule: Schedule, loss_at: Callable[[int], Batch | Tensor]
    ) -> None:
        """`stage` is shown to the user, and names the checkpoint. A `Batch` is split if memory runs out."""
        optimiser = schedule.optimiser
        checkpoint = Checkpoint(self.checkpoints, stage, network, optimiser)
        first = checkpoint.restore()
        saved_at = monotonic()
        losses: list[Tensor] = []
        limit = BatchLimit()
        network.train()
        for step in range(first, self.steps):
            self.progress.report(step / self.steps, stage)
            self.reseed(f"{stage} {step}")
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate((step + 0.5) / self.steps)
            losses.append(backpropagate(loss_at(step), network, limit))
            optimiser.step()
            optimiser.zero_grad()
            if (step + 1) % -(-self.steps // _POINTS_A_CURVE) == 0:
                self.progress.plot(stage, step + 1, float(torch.stack(losses).mean()))
                losses.clear()
            if step + 1 == self.steps or monotonic() - saved_at >= CHECKPOINT_SECONDS:
                checkpoint.save(step + 1, finished=step + 1 == self.steps)
                saved_at = monotonic()
        network.eval()
        self.progress.report(1, stage)
