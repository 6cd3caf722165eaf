"""Trying a model from elsewhere, whose card may ask for any amount of memory or not fit its weights."""

from pathlib import Path

import numpy as np
import torch

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.imaging.refusals import refusing
from trigpoint_ml.model.card import CARD_FILE, WEIGHTS_FILE, Card, read_card
from trigpoint_ml.model.folder import load_model
from trigpoint_ml.model.model import Model
from trigpoint_ml.model.networks import Networks

_LONGEST_SIDE = 2048


def vet_model(folder: Path, device: torch.device) -> Model:
    """The model, once it has been seen to predict."""
    card = read_card(folder)
    sides = (*card.plan.canvas, *card.plan.input, card.plan.crop)
    if not all(0 < side <= _LONGEST_SIDE for side in sides):
        raise InputError(f"{folder / CARD_FILE}: the plan's sizes must be from 1 to {_LONGEST_SIDE} pixels")

    with refusing(str(folder / CARD_FILE), "describes a model that cannot predict"):
        # Each weight takes at least a byte, so a small file cannot make the worker build a huge network.
        if _count_weights(card) > (folder / WEIGHTS_FILE).stat().st_size:
            raise InputError(f"{folder / WEIGHTS_FILE}: too small for the weights that {CARD_FILE} describes")
        model = load_model(folder, device)
        if not all(weights.isfinite().all() for weights in model.networks.parameters()):
            raise InputError(f"{folder / WEIGHTS_FILE}: some weights are not finite numbers")
        grain = np.random.default_rng(0).random(card.plan.canvas[::-1], np.float32)
        model.predict(grain, Spacing(1, 1, "a trial"))
    return model


def _count_weights(card: Card) -> int:
    """Without the refiner, whose library needs real tensors, and whose settings keep it small."""
    settings = card.settings.changed({"refiner": {"name": "none"}}, CARD_FILE)
    with torch.device("meta"):
        return sum(weights.numel() for weights in Networks(card.protocol, settings, card.plan).parameters())
