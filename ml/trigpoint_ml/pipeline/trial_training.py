"""The default training in miniature, to learn in seconds whether a device can run it."""

import numpy as np
import torch

from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.pipeline.train import train
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol

_SIDE = 64
_PROTOCOL = {"name": "trial", "tolerance_mm": 2, "landmarks": ["first", "second", "third"]}
_NARROW = {"localiser": {"input_size": _SIDE, "width": 8, "pretrained": False}, "fine": {"width": 8}}


def run_trial_training(device: torch.device) -> None:
    """Train every stage for two steps on noise, and predict. This raises whatever a real training would."""
    examples = [_noise_example(seed) for seed in range(2)]
    settings = TrainingSettings().with_changes(_NARROW, "the trial training").with_max_steps(2)
    model = train(
        examples, [], Protocol.model_validate(_PROTOCOL), settings, device=device, progress=Progress()
    )
    model.predict(examples[0].read(), examples[0].spacing)


def _noise_example(seed: int) -> Example:
    random = np.random.default_rng(seed)
    pixels, points = random.random((_SIDE, _SIDE), np.float32), random.uniform(0, _SIDE - 1, (3, 2))
    return Example(str(seed), str(seed), _SIDE, _SIDE, given_spacing(1), points, lambda: pixels)
