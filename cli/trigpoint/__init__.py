"""The `trigpoint` command, and the public Python interface: the names in `__all__`, and nothing else."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trigpoint.library.binning import QuantileBinning
    from trigpoint.library.model import Landmark, Model, load_model
    from trigpoint.library.quality_filter import quality_filter
    from trigpoint_ml.errors import InputError

__all__ = ["InputError", "Landmark", "Model", "QuantileBinning", "load_model", "quality_filter"]

# Imported on first use, so that neither the command nor Quantile Binning waits for torch.
_HOMES = {
    "InputError": "trigpoint_ml.errors",
    "Landmark": "trigpoint.library.model",
    "Model": "trigpoint.library.model",
    "QuantileBinning": "trigpoint.library.binning",
    "load_model": "trigpoint.library.model",
    "quality_filter": "trigpoint.library.quality_filter",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'trigpoint' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
