"""Batches that are split when a GPU runs out of memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from trigpoint_ml.engine.devices import log
from trigpoint_ml.errors import InputError

# JOINED: Work that a GPU has too little memory for is done in smaller batches.


T = TypeVar("T")


@dataclass
class BatchLimit:
    """None until memory has run out. It then stays, so that later work does not fail first."""

    most: int | None = None

    def fitting(self, count: int, work: Callable[[int], T]) -> T:
        """`work` is told how many of its `count` samples to take at once."""
        while True:
            size = max(1, min(count, self.most or count))
            try:
                return work(size)
            except torch.OutOfMemoryError:
                self.most = -(-size // 2)
            # Only here has the error let go of the tensors in its traceback.
            torch.cuda.empty_cache()
            if size == 1:
                self.most = None
                raise InputError(
                    "the GPU has too little free memory for even one image: free some, use the device cpu, "
                    "or train a model with a smaller input_size"
                )
            log.warning("The GPU ran out of memory. Going on in batches of %d.", self.most)


class Batch(NamedTuple):
    """One step's samples, and their mean loss as a function of any run of them."""

    loss: Callable[..., Tensor]
    samples: tuple[Tensor, ...]


def backpropagate(work: Batch | Tensor, network: nn.Module, limit: BatchLimit) -> Tensor:
    """The loss. Smaller batches add up to the whole one's gradient, but for batch norms' statistics."""
    if isinstance(work, Tensor):
        work.backward()
        return work.detach()
    count = len(work.samples[0])

    def in_runs_of(size: int) -> Tensor:
        network.zero_grad()
        losses = []
        for run in zip(*(each.split(size) for each in work.samples), strict=True):
            loss = work.loss(*run) * (len(run[0]) / count)
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    return limit.fitting(count, in_runs_of)
