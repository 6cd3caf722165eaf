"""Batches that are split when a GPU runs out of memory."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from trigpoint_ml.errors import InputError

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class BatchLimit:
    """The largest batch that fits in memory. It is remembered, so that later work does not fail first."""

    size: int | None = None
    """None until memory has run out."""

    def run(self, count: int, work: Callable[[int], T]) -> T:
        """Call `work` with how many of its `count` samples to take at once, halving that until it fits."""
        while True:
            size = max(1, min(count, self.size or count))
            try:
                return work(size)
            except torch.OutOfMemoryError:
                self.size = -(-size // 2)
            # Outside the `except` block, since the error's traceback holds on to the tensors.
            torch.cuda.empty_cache()
            if size == 1:
                self.size = None
                raise InputError(
                    "the GPU has too little free memory for even one image: free some, use the device cpu, "
                    "or train a model with a smaller input_size"
                )
            log.warning("The GPU ran out of memory. Going on in batches of %d.", self.size)


class Batch(NamedTuple):
    """One step's samples, and the function that gives the mean loss of any chunk of them."""

    loss: Callable[..., Tensor]
    samples: tuple[Tensor, ...]


def backpropagate(batch: Batch | Tensor, network: nn.Module, limit: BatchLimit) -> Tensor:
    """Compute gradients and return the loss. Chunks' gradients add up: only batch norms see a split."""
    if isinstance(batch, Tensor):
        batch.backward()
        return batch.detach()
    count = len(batch.samples[0])

    def in_chunks(size: int) -> Tensor:
        network.zero_grad()
        losses = []
        for chunk in zip(*(each.split(size) for each in batch.samples), strict=True):
            loss = batch.loss(*chunk) * (len(chunk[0]) / count)
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    return limit.run(count, in_chunks)
