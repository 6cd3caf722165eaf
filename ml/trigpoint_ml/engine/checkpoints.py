"""Checkpoints of a network and its optimiser during a training, as safetensors and never as pickles."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import fsspec
import torch
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.optim import Optimizer

from trigpoint_ml.code_version import code_version
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.types import Record


class CheckpointError(OSError):
    """The place where checkpoints are kept is full, or cannot be reached."""


@contextmanager
def _as_checkpoint_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each file system has errors of its own.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise CheckpointError(
            getattr(error, "errno", None), f"checkpoints cannot be kept: {cause}"
        ) from error


def checkpoint_folder(root: Path | str, examples: Sequence[Example], *records: Record) -> DirFileSystem:
    """Open a folder named after all that the training depends on. Other trainings' folders are removed.

    With a URL for `root`, a worker on any machine can resume.
    """
    fingerprint = hashlib.sha256(code_version().encode())
    for record in records:
        fingerprint.update(record.model_dump_json().encode())
    for example in examples:
        fingerprint.update(f"{example.checksum} {example.spacing} {example.points.tolist()}".encode())
    files, path = fsspec.url_to_fs(str(root), use_listings_cache=False)
    folder = f"{path}/{fingerprint.hexdigest()[:16]}"
    with _as_checkpoint_error():
        if not files.exists(folder):
            remove_checkpoints(root)
            # An object store has no folders, and this call would make its bucket.
            if isinstance(files, LocalFileSystem):
                files.makedirs(folder, exist_ok=True)
    return DirFileSystem(folder, files)


def remove_checkpoints(root: Path | str) -> None:
    files, path = fsspec.url_to_fs(str(root), use_listings_cache=False)
    with _as_checkpoint_error(), suppress(FileNotFoundError):
        files.rm(path, recursive=True)


@dataclass(frozen=True)
class Checkpoint:
    folder: DirFileSystem | None
    """With no folder, nothing is saved."""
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
        partial = f"{self._name}.part"
        content = save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})
        with _as_checkpoint_error():
            self.folder.pipe_file(partial, content)
            self.folder.mv(partial, self._name)

    def restore(self) -> int:
        """Load the checkpoint and return the steps done. A missing or damaged checkpoint gives 0."""
        if not self.folder:
            return 0
        content = b""
        with _as_checkpoint_error(), suppress(FileNotFoundError):
            content = self.folder.cat_file(self._name)
        try:
            tensors = load(content)
        except SafetensorError:
            return 0
        steps_done = int(tensors.pop("steps"))
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, name = key.split("/")
            parts[part][name] = tensor
        self.network.load_state_dict(parts.pop("network"))
        weights = [weight for group in self.optimiser.param_groups for weight in group["params"]]
        state = {
            int(index): {name: _match_layout(weights[int(index)], tensor) for name, tensor in part.items()}
            for index, part in parts.items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return steps_done

    @property
    def _name(self) -> str:
        return f"{re.sub(r'[^a-z0-9]+', '-', self.stage.lower())}.safetensors"


def _match_layout(weight: Tensor, state: Tensor) -> Tensor:
    """Give the state its weight's memory layout, which a fused optimiser assumes and files do not keep."""
    return torch.empty_like(weight).copy_(state) if state.shape == weight.shape else state
