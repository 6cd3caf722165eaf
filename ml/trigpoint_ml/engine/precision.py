"""Numerical precision: bfloat16 convolutions, float32 heads, and freezing a trained network."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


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


class Float32Head(nn.Conv2d):
    """A last layer, always in float32: rounding a heatmap would move its peak."""

    def __init__(self, features: int, outputs: int) -> None:
        super().__init__(features, outputs, 1)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())
