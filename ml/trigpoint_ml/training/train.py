"""The stages of a training, in order."""

import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from trigpoint_ml.errors import InputError
from trigpoint_ml.localisers.pretrained import NoPretrainedWeightsError
from trigpoint_ml.model.card import Card, Report
from trigpoint_ml.model.model import Model
from trigpoint_ml.model.networks import Networks
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.training.calibrating import calibrate_landmarks
from trigpoint_ml.training.canvases import load_canvases
from trigpoint_ml.training.example import Example
from trigpoint_ml.training.plan import make_plan
from trigpoint_ml.training.settings import Settings


def train(
    training: Sequence[Example],
    calibration: Sequence[Example],
    protocol: Protocol,
    settings: Settings,
    *,
    device: torch.device,
    progress: Progress,
    pretrained_folder: Path | None = None,
) -> Model:
    started = time.monotonic()
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        progress.warn(message)

    if not training:
        raise InputError("there is nothing to train on: no training image has a point that a person checked")
    if unmeasured := sum(example.spacing is None for example in (*training, *calibration)):
        warn(f"{unmeasured} images state no spacing, so their errors cannot calibrate the model.")
    # One picture filed under two patients would otherwise vouch for itself.
    seen = {example.checksum for example in training}
    calibration = [example for example in calibration if example.spacing and example.checksum not in seen]

    torch.manual_seed(settings.seed)
    plan = make_plan(training, settings.localiser.input_size)
    networks = Networks(len(protocol.names), settings, plan)
    pretrained = settings.localiser.pretrained
    try:
        if pretrained:
            networks.ensemble.load_pretrained(pretrained_folder)
    except NoPretrainedWeightsError as error:
        pretrained = False
        warn(f"Training without pretrained weights, which is less accurate: {error}.")
    networks.to(device)

    # Each part's share of the bar, in units of one localiser step.
    reading, localising, refining, calibrating = progress.split(
        len(training) / 2,
        settings.localiser.members * settings.localiser.steps,
        settings.refiner.steps / 2 if networks.refiner else 0,
        len(calibration),
    )
    canvases = load_canvases(training, plan.canvas, device, reading)
    networks.ensemble.fit(canvases, localising)
    if networks.refiner:
        networks.refiner.fit(canvases, networks.first_stage, refining)

    answers = [
        networks.locate(each.read(), each.spacing) for each in calibrating.over(calibration, "Calibrating")
    ]
    taught = np.sum([np.isfinite(example.points).all(axis=1) for example in training], axis=0)
    landmarks, errors = calibrate_landmarks(protocol.names, taught, calibration, answers, settings.bins)
    if uncalibrated := [landmark.name for landmark in landmarks if not landmark.calibration]:
        which = "every point" if len(uncalibrated) == len(landmarks) else ", ".join(uncalibrated)
        warn(f"Too few labelled images to calibrate ({len(calibration)} held out): the model flags {which}.")

    card = Card(
        code_version=version("trigpoint"),
        protocol=protocol,
        settings=settings,
        plan=plan,
        report=Report(
            training_images=len(training),
            calibration_images=len(calibration),
            pretrained=pretrained,
            device=device.type,
            seconds=time.monotonic() - started,
            errors_mm=errors,
            warnings=tuple(warnings),
        ),
        landmarks=landmarks,
        learned_from=tuple(sorted(seen | {example.checksum for example in calibration})),
    )
    return Model(card, networks)
