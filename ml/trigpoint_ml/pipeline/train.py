"""The stages of a training, in order."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from trigpoint_ml.code_version import code_version
from trigpoint_ml.config.plan import make_plan
from trigpoint_ml.config.settings import TrainingSettings, require_same_networks
from trigpoint_ml.encoders.pretrained import NoPretrainedWeightsError
from trigpoint_ml.engine.canvases import CanvasSet
from trigpoint_ml.engine.checkpoints import checkpoint_folder
from trigpoint_ml.engine.precision import freeze
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.errors import TooFewLabelsError
from trigpoint_ml.labels.examples import Example, exclude_known_patients, sample_patients
from trigpoint_ml.localisers.pose import align_poses
from trigpoint_ml.pipeline.calibrate import calibrate_model, fit_rater_model, with_interval_factors
from trigpoint_ml.pipeline.card import ModelCard, TrainingReport
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.pipeline.networks import Networks
from trigpoint_ml.pipeline.training_statistics import count_statistics_images, fit_training_statistics
from trigpoint_ml.pipeline.warm_start import keep_resolutions, warm_start
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.refiners.refiner import PreviousStages
from trigpoint_ml.uncertainty.raters import select_multi_rater


def train(
    training: Sequence[Example],
    calibration: Sequence[Example],
    protocol: Protocol,
    settings: TrainingSettings,
    *,
    device: torch.device,
    progress: Progress,
    pretrained_folder: Path | None = None,
    checkpoints: Path | str | None = None,
    start: TrainedModel | None = None,
) -> TrainedModel:
    """The same training resumes from `checkpoints`, a folder or its URL, which the caller removes at the end.

    With `start`, the localisers and the fine networks go on from that model's weights.
    """
    started = time.monotonic()
    warnings: list[str] = []

    def warn(message: str) -> None:
        warnings.append(message)
        progress.warn(message)

    if not training:
        raise TooFewLabelsError(
            "there is nothing to train on: no training image has a point that a person checked"
        )
    training = sample_patients(training, settings.data_share, settings.seed)
    if unmeasured := sum(example.spacing is None for example in (*training, *calibration)):
        warn(f"{unmeasured} images state no spacing, so their errors cannot calibrate the model.")
    inherited = start.card.trained_on if start else set()
    if spent := len(calibration) - len(exclude_known_patients(calibration, inherited)):
        warn(
            f"{spent} held-out images cannot calibrate the model, since the earlier model learned from their "
            f"patients. A training that starts afresh can use them."
        )
    # One picture filed under two patients would otherwise vouch for itself.
    seen = {example.checksum for example in training} | inherited
    calibration = [example for example in exclude_known_patients(calibration, seen) if example.spacing]

    torch.manual_seed(settings.seed)
    plan = make_plan(training, protocol, settings)
    if start:
        require_same_networks(settings, start.card.settings)
        plan = keep_resolutions(plan, start.card.plan)
    networks = Networks(protocol, settings, plan)
    if start:
        pretrained = start.card.report.pretrained
    else:
        pretrained = settings.localiser.pretrained and _load_pretrained(networks, pretrained_folder, warn)
    networks.to(device)

    reread = select_multi_rater([*calibration, *training])
    # Each part's share of the bar, in units of about one network's step.
    reading, fitting, surveying, calibrating, rereading = progress.split(
        len(training) / 3,
        sum(_stage_lengths(networks, settings)),
        count_statistics_images(plan, len(training)) / 2,
        len(calibration),
        len(reread),
    )
    canvases = CanvasSet.load(training, plan.canvas, device, reading)
    align_poses(canvases, protocol)
    if start:
        warm_start(networks, start.networks, canvases)
    choices = (settings, plan, start.card) if start else (settings, plan)
    folder = checkpoint_folder(checkpoints, training, *choices) if checkpoints else None
    _fit(networks, canvases, settings, Trainer(0, fitting, settings.seed, folder))
    training_errors = fit_training_statistics(networks, canvases, surveying)

    located = [
        networks.locate([each.canvas(plan.canvas)])[0]
        for each in calibrating.over(calibration, "Calibrating")
    ]
    taught = np.sum([np.isfinite(example.points).all(axis=1) for example in training], axis=0)
    calibrated = calibrate_model(protocol, settings, taught, training_errors, calibration, located)
    if uncalibrated := [landmark.name for landmark in calibrated.landmarks if not landmark.calibration]:
        which = "every point" if len(uncalibrated) == len(protocol.names) else ", ".join(uncalibrated)
        warn(f"Too few labelled images to calibrate ({len(calibration)} held out): the model flags {which}.")

    card = ModelCard(
        code_version=code_version(),
        protocol=protocol,
        settings=settings,
        plan=plan,
        report=TrainingReport(
            training_images=len(training),
            calibration_images=len(calibration),
            pretrained=pretrained,
            device=device.type,
            seconds=time.monotonic() - started,
            errors_mm=calibrated.errors_mm,
            warnings=tuple(warnings),
        ),
        landmarks=calibrated.landmarks,
        fine_weight=calibrated.fine_weight,
        risk=calibrated.risk,
        risk_table=calibrated.risk_table,
        familiarity=calibrated.familiarity,
        learned_from=tuple(sorted(seen | {example.checksum for example in calibration})),
        calibrated_on=tuple(sorted({example.checksum for example in calibration})),
    )
    model = TrainedModel(with_interval_factors(card, calibration, located), networks)
    return fit_rater_model(model, reread, rereading)


def _load_pretrained(networks: Networks, folder: Path | None, warn: Callable[[str], None]) -> bool:
    try:
        networks.load_pretrained(folder)
    except NoPretrainedWeightsError as error:
        warn(f"Training without pretrained weights, which is less accurate: {error}.")
        return False
    return True


def _stage_lengths(networks: Networks, settings: TrainingSettings) -> tuple[float, float, float]:
    return (
        1.5 * settings.localiser.members * networks.plan.localiser_steps,
        settings.fine.members * networks.plan.fine_steps,
        settings.refiner.steps / 2 if networks.refiner else 0,
    )


def _fit(networks: Networks, canvases: CanvasSet, settings: TrainingSettings, trainer: Trainer) -> None:
    localising, closing_in, refining = trainer.split(*_stage_lengths(networks, settings))
    networks.ensemble.fit(canvases, replace(localising, steps=networks.plan.localiser_steps))
    freeze(networks.ensemble)
    if networks.fine:
        networks.fine.fit(canvases, replace(closing_in, steps=networks.plan.fine_steps))
        freeze(networks.fine)
    if networks.refiner:
        earlier = PreviousStages(networks.first_stage, networks.fine)
        networks.refiner.fit(canvases, earlier, replace(refining, steps=settings.refiner.steps))
    freeze(networks)
