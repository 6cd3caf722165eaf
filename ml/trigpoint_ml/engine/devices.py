"""The choice of the device that the networks run on."""

import logging
import re

import torch
from torch.backends import python_native

from trigpoint_ml.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """Return a device that is ready for work. `auto` is the first GPU, if this PyTorch can use it."""
    device = _parse_device(name)
    if device.type == "cpu":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices here")
    if mismatch := _explain_missing_kernels(device):
        if name != "auto":
            raise InputError(f"device {name}: {mismatch}, or use the device cpu")
        log.warning("Running on the CPU, since %s.", mismatch)
        return torch.device("cpu")
    # PyTorch hands some of the refiners' matrix products to Triton, which fails without a C compiler.
    python_native.triton.enabled = False  # type: ignore[attr-defined]
    return device


def is_device_lost(name: str) -> bool:
    """Whether CUDA refuses every call, as it does after a crash or a fault until the process ends."""
    if not torch.cuda.is_initialized():
        return False
    try:
        torch.cuda.synchronize(_parse_device(name))
    except RuntimeError:
        return True
    return False


def _parse_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    return torch.device(name)


def _explain_missing_kernels(device: torch.device) -> str | None:
    """Run one kernel, since PyTorch also lists a card that its build has no code for."""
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
