"""Where the networks run, and in what precision."""

import re

import torch
from torch import Tensor, nn

from trigpoint_ml.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices here")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def mixed_precision(network: nn.Module) -> torch.autocast:
    """bfloat16 in training where the hardware has it, and afterwards where the weights are in it."""
    first = next(network.parameters())
    lowered = has_bfloat16(first.device) if network.training else first.dtype == torch.bfloat16
    return torch.autocast(first.device.type, torch.bfloat16 if lowered else None, enabled=lowered)


def freeze(network: nn.Module) -> None:
    """Ready a trained network for prediction, with its convolutions cast once and not at every image.

    They are rounded even where they then run in float32, so that every machine has the same weights.
    """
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
