"""Optimisers and learning rates, by name."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from trigpoint_ml.training.course import Schedule
from trigpoint_ml.training.sections import DecayName, OptimiserName, ScheduleSettings

_WARM_UP = 0.1


def _one_cycle(done: float) -> float:
    cooling = (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2
    return min(done / _WARM_UP, cooling)


_OPTIMISERS: dict[OptimiserName, Callable[..., Optimizer]] = {
    "adam": partial(Adam, fused=True),
    "adamw": partial(AdamW, betas=(0.9, 0.99), weight_decay=0.02, fused=True),
    "sgd": partial(SGD, momentum=0.99, nesterov=True, weight_decay=3e-5),
}
_DECAYS: dict[DecayName, Callable[[float], float]] = {
    "constant": lambda done: 1,
    "polynomial": lambda done: (1 - done) ** 0.9,
    "one-cycle": _one_cycle,
}


class Recipe(NamedTuple):
    optimiser: OptimiserName
    rate: float
    decay: DecayName

    def changed(self, changes: ScheduleSettings) -> "Recipe":
        return self._replace(**changes.model_dump(exclude_none=True))

    def schedule(self, network: nn.Module) -> Schedule:
        optimiser = _OPTIMISERS[self.optimiser](network.parameters())
        return Schedule(optimiser, lambda done: self.rate * _DECAYS[self.decay](done))
