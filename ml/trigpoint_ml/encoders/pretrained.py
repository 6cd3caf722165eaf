"""An encoder's published weights, from a folder or from Hugging Face. Free of torch."""

import logging
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download

from trigpoint_ml.errors import InputError

RESNET18 = "timm/resnet18.a1_in1k"
_FILE = "model.safetensors"

# A failed download is reported once, by the caller, and not at each retry.
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


class WeightsUnreachableError(InputError):
    """The download failed. A training stops, since without the weights it would make a weaker model."""


class NoPretrainedWeightsError(Exception):
    """The settings ask for a network for which no weights were published, so it learns from scratch."""


def fetch_weights(folder: Path | None, repository: str = RESNET18) -> Path:
    if folder:
        return folder / _FILE
    # The cache is tried first, so that only the first training needs a network connection.
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(repository, _FILE, local_files_only=True))
    try:
        return Path(hf_hub_download(repository, _FILE))
    except Exception as error:  # The hub, its HTTP client and the disk share no base class.
        raise WeightsUnreachableError(
            f"the pretrained weights {repository} could not be downloaded ({type(error).__name__}); put "
            f"their {_FILE} in a folder and name it in TRIGPOINT_PRETRAINED, or set 'pretrained: false' "
            f"under 'localiser' to train a less accurate model without them"
        ) from error
