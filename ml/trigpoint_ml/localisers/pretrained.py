"""Published weights, from a folder or from Hugging Face."""

import logging
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from trigpoint_ml.errors import InputError

_FILE = "model.safetensors"

# A failed download is reported once, by the caller, and not at each retry.
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


class NoPretrainedWeightsError(Exception):
    """Training can go on without them."""


def fetch_weights(repository: str, folder: Path | None) -> dict[str, Tensor]:
    path = folder / _FILE if folder else _download(repository)
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot be read as the weights of {repository} ({error})") from error


def _download(repository: str) -> Path:
    # The cache first, so that the network is used once and never again.
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(repository, _FILE, local_files_only=True))
    try:
        return Path(hf_hub_download(repository, _FILE))
    except Exception as error:  # The hub, its HTTP client and the disk share no base class.
        raise NoPretrainedWeightsError(
            f"{repository} could not be fetched ({type(error).__name__})"
        ) from error
