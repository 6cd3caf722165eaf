"""A network and its optimiser in the middle of a training. Like a model, it is data and never a pickle."""

import hashlib
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from trigpoint_ml.records import Record
from trigpoint_ml.training.example import Example


def checkpoint_folder(root: Path, examples: Sequence[Example], *choices: Record) -> Path:
    """Named after all that the training depends on. What another training left in `root` is removed."""
    fingerprint = hashlib.sha256(version("trigpoint").encode())
    for choice in choices:
        fingerprint.update(choice.model_dump_json().encode())
    for example in examples:
        fingerprint.update(f"{example.checksum} {example.spacing} {example.points.tolist()}".encode())
    folder = root / fingerprint.hexdigest()[:16]
    if not folder.is_dir():
        shutil.rmtree(root, ignore_errors=True)
        folder.mkdir(parents=True)
    return folder


@dataclass(frozen=True)
class Checkpoint:
    folder: Path | None
    """With none, nothing is kept."""
    stage: str
    network: nn.Module
    optimiser: Optimizer

    def save(self, steps_done: int, finished: bool) -> None:
        if not self.folder:
            return
        tensors = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for index, state in ({} if finished else self.optimiser.state_dict()["state"]).items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
        tensors["steps"] = torch.tensor(steps_done)
        path = self._path(self.folder)
        aside = path.with_suffix(".part")
        aside.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
        aside.replace(path)

    def restore(self) -> int:
        """The steps already done: none where there is no checkpoint, or a power cut has spoilt it."""
        if not self.folder:
            return 0
        try:
            tensors = load_file(self._path(self.folder))
        except (FileNotFoundError, SafetensorError):
            return 0
        steps_done = int(tensors.pop("steps"))
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, name = key.split("/")
            parts[part][name] = tensor
        self.network.load_state_dict(parts.pop("network"))
        weights = [weight for group in self.optimiser.param_groups for weight in group["params"]]
        state = {
            int(index): {name: _laid_out_like(weights[int(index)], tensor) for name, tensor in own.items()}
            for index, own in parts.items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return steps_done

    def _path(self, folder: Path) -> Path:
        return folder / f"{re.sub(r'[^a-z0-9]+', '-', self.stage.lower())}.safetensors"


def _laid_out_like(weight: Tensor, state: Tensor) -> Tensor:
    """A fused optimiser walks both in memory order, and files cannot hold channels-last."""
    return torch.empty_like(weight).copy_(state) if state.shape == weight.shape else state
