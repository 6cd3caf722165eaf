"""A model on disk: JSON and safetensors, so that opening one runs no code."""

import tempfile
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from trigpoint_ml.devices import freeze
from trigpoint_ml.errors import InputError
from trigpoint_ml.model.card import CARD_FILE, WEIGHTS_FILE, read_card
from trigpoint_ml.model.model import Model
from trigpoint_ml.model.networks import Networks


def save_model(model: Model, folder: Path) -> None:
    """Both files are written aside first, so that a full disk cannot spoil a model that is already there."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.networks.state_dict().items()}
    contents = {WEIGHTS_FILE: save(weights), CARD_FILE: model.card.model_dump_json(indent=1).encode()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        for name, content in contents.items():
            Path(aside, name).write_bytes(content)
        for name in contents:
            Path(aside, name).replace(folder / name)


def load_model(folder: Path, device: torch.device) -> Model:
    card = read_card(folder)
    networks = Networks(card.protocol, card.settings, card.plan)
    try:
        networks.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS_FILE}: damaged or cut off ({error})") from error
    except RuntimeError as error:
        raise InputError(f"{folder / WEIGHTS_FILE}: not the weights that {CARD_FILE} describes") from error
    freeze(networks.to(device))
    return Model(card, networks)
