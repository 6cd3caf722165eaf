"""Where the networks run, and in what precision."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.backends import python_native
from torch.nn.utils import fuse_conv_bn_eval

from trigpoint_ml.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """Ready for work. `auto` is the first GPU, if this build of PyTorch can use it."""
    device = _named(name)
    if device.type == "cpu":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices here")
    if mismatch := _mismatch(device):
        if name != "auto":
            raise InputError(f"device {name}: {mismatch}, or use the device cpu")
        log.warning("Running on the CPU, since %s.", mismatch)
        return torch.device("cpu")
    # PyTorch hands some of the refiners' matrix products to Triton, which fails without a C compiler.
    python_native.triton.enabled = False  # type: ignore[attr-defined]
    return device


def is_lost(name: str) -> bool:
    """After a kernel's crash or a fault of the card, CUDA refuses every call until the process ends."""
    if not torch.cuda.is_initialized():
        return False
    try:
        torch.cuda.synchronize(_named(name))
    except RuntimeError:
        return True
    return False


def _named(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    return torch.device(name)


def _mismatch(device: torch.device) -> str | None:
    """A build lists every card, also one that it has no code for. Only running something tells."""
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        card, built_for = torch.cuda.get_device_name(device), ", ".join(torch.cuda.get_arch_list())
        major, minor = torch.cuda.get_device_capability(device)
        return (
            f"the {card} needs code for sm_{major}{minor}, and this PyTorch has only {built_for}: "
            "install a build for that card from pytorch.org"
        )
    return None


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def mixed_precision(network: nn.Module) -> torch.autocast:
    """bfloat16 in training where the hardware has it, and afterwards where the weights are in it."""
    first = next(network.parameters())
    lowered = has_bfloat16(first.device) if network.training else first.dtype == torch.bfloat16
    return torch.autocast(first.device.type, torch.bfloat16 if lowered else None, enabled=lowered)


def freeze(network: nn.Module) -> None:
    """Ready a trained network for prediction: batch norms are folded in, and convolutions are cast once.

    Those are rounded even where they then run in float32, so that every machine has the same weights.
    """
    for parent in list(network.eval().modules()):
        for (name, layer), (next_name, following) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
                parent.add_module(name, fuse_conv_bn_eval(layer, following))
                parent.add_module(next_name, nn.Identity())
    network.eval().requires_grad_(False)
    for layer in network.modules():
        if type(layer) in (nn.Conv2d, nn.ConvTranspose2d):
            layer.bfloat16()
            if not has_bfloat16(next(layer.parameters()).device):
                layer.float()


class Head(nn.Conv2d):
    """A last layer, always in float32: rounding a heatmap would move its peak."""

    def __init__(self, features: int, outputs: int) -> None:
        super().__init__(features, outputs, 1)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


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
