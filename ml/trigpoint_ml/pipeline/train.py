"""The stages of a training, in order."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trigpoint_ml.code_version import code_version
from trigpoint_ml.config.plan import Plan, continued, make_plan, require_same_networks
from trigpoint_ml.config.settings import Settings
from trigpoint_ml.encoders.pretrained import NoPretrainedWeightsError
from trigpoint_ml.engine.canvases import Canvases
from trigpoint_ml.engine.checkpoints import checkpoint_folder
from trigpoint_ml.engine.devices import freeze
from trigpoint_ml.engine.heatmaps import as_array, peak_points
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.errors import TooFewLabelsError
from trigpoint_ml.geometry import given_spacing, pixel_size
from trigpoint_ml.labels.examples import Example, exclude_known_patients, sample_patients
from trigpoint_ml.localisers.pose import align_poses
from trigpoint_ml.pipeline.calibrate import calibrate_model, with_interval_factors
from trigpoint_ml.pipeline.card import Card, Report
from trigpoint_ml.pipeline.model import Model
from trigpoint_ml.pipeline.networks import Networks
from trigpoint_ml.pipeline.warm_start import warm_start
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.refiners.refiner import Earlier
from trigpoint_ml.types import Floats
from trigpoint_ml.uncertainty.cues import cues_of
from trigpoint_ml.uncertainty.readers import CUE, FEWEST_IMAGES, Readers, scatter_of


def train(
    training: Sequence[Example],
    calibration: Sequence[Example],
    protocol: Protocol,
    settings: Settings,
    *,
    device: torch.device,
    progress: Progress,
    pretrained_folder: Path | None = None,
    checkpoints: Path | str | None = None,
    start: Model | None = None,
) -> Model:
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
        plan = continued(plan, start.card.plan)
    networks = Networks(protocol, settings, plan)
    if start:
        pretrained = start.card.report.pretrained
    else:
        pretrained = settings.localiser.pretrained and _load_pretrained(networks, pretrained_folder, warn)
    networks.to(device)

    reread = read_by_several([*calibration, *training])
    # Each part's share of the bar, in units of about one network's step.
    reading, fitting, surveying, calibrating, rereading = progress.split(
        len(training) / 3,
        sum(_stage_lengths(networks, settings)),
        images_to_survey(plan, len(training)) / 2,
        len(calibration),
        len(reread),
    )
    canvases = Canvases.load(training, plan.canvas, device, reading)
    align_poses(canvases, protocol)
    if start:
        warm_start(networks, start.networks, canvases)
    choices = (settings, plan, start.card) if start else (settings, plan)
    folder = checkpoint_folder(checkpoints, training, *choices) if checkpoints else None
    _fit(networks, canvases, settings, Trainer(0, fitting, settings.seed, folder))
    training_errors = survey(networks, canvases, surveying)

    located = [
        networks.locate([each.canvas(plan.canvas)])[0]
        for each in calibrating.over(calibration, "Calibrating")
    ]
    taught = np.sum([np.isfinite(example.points).all(axis=1) for example in training], axis=0)
    calibrated = calibrate_model(protocol, settings, taught, training_errors, calibration, located)
    if uncalibrated := [landmark.name for landmark in calibrated.landmarks if not landmark.calibration]:
        which = "every point" if len(uncalibrated) == len(protocol.names) else ", ".join(uncalibrated)
        warn(f"Too few labelled images to calibrate ({len(calibration)} held out): the model flags {which}.")

    card = Card(
        code_version=code_version(),
        protocol=protocol,
        settings=settings,
        plan=plan,
        report=Report(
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
    model = Model(with_interval_factors(card, calibration, located), networks)
    return with_readers(model, reread, rereading)


def _load_pretrained(networks: Networks, folder: Path | None, warn: Callable[[str], None]) -> bool:
    try:
        networks.load_pretrained(folder)
    except NoPretrainedWeightsError as error:
        warn(f"Training without pretrained weights, which is less accurate: {error}.")
        return False
    return True


def _stage_lengths(networks: Networks, settings: Settings) -> tuple[float, float, float]:
    return (
        1.5 * settings.localiser.members * networks.plan.localiser_steps,
        settings.fine.members * networks.plan.fine_steps,
        settings.refiner.steps / 2 if networks.refiner else 0,
    )


def _fit(networks: Networks, canvases: Canvases, settings: Settings, course: Trainer) -> None:
    localising, closing_in, refining = course.split(*_stage_lengths(networks, settings))
    networks.ensemble.fit(canvases, replace(localising, steps=networks.plan.localiser_steps))
    freeze(networks.ensemble)
    if networks.fine:
        networks.fine.fit(canvases, replace(closing_in, steps=networks.plan.fine_steps))
        freeze(networks.fine)
    if networks.refiner:
        earlier = Earlier(networks.first_stage, networks.fine)
        networks.refiner.fit(canvases, earlier, replace(refining, steps=settings.refiner.steps))
    freeze(networks)


# JOINED: Running trained networks on their own training images, to learn what is usual.


_FEWEST_IMAGES, _MOST_IMAGES = 20, 120


def images_to_survey(plan: Plan, available: int) -> int:
    """A trial of a few steps is not held up by this."""
    return min(available, _MOST_IMAGES, max(_FEWEST_IMAGES, plan.localiser_steps))


@torch.no_grad()
def survey(networks: Networks, canvases: Canvases, progress: Progress) -> Floats:
    """Fits the pose finder, and gives each landmark's root mean square error in canvas pixels."""
    ensemble, finder, plan = networks.ensemble, networks.pose_finder, networks.plan
    labelled = canvases.points.isfinite().all(dim=-1)
    chosen = labelled.sum(dim=1).argsort(descending=True, stable=True)[
        : images_to_survey(plan, len(canvases))
    ]

    answers: list[Tensor] = []
    some_heatmaps: list[Tensor] = []
    for index in progress.over(chosen.tolist(), "Learning the usual shape"):
        picture = canvases.pictures(index)[None]
        heatmaps = ensemble.members[0].heatmaps(ensemble.inputs(picture))
        points = peak_points(heatmaps, picture.shape).nan_to_num()
        if networks.fine:
            (readings,), _ = networks.fine.look(picture, points)
            points = points.new_tensor(readings.mean.points[None])
        answers.append(points)
        if len(some_heatmaps) < _FEWEST_IMAGES:
            some_heatmaps.append(heatmaps)

    labels, found = canvases.points[chosen], torch.cat(answers).nan_to_num()
    finder.taught = labelled.any(dim=0)
    finder.shape.fit(torch.where(labels.isfinite(), labels, found), plan.tolerance)
    finder.usual_confusion = torch.cat([finder.confusions(ensemble, each) for each in some_heatmaps]).median()
    errors = as_array((found - labels).square().sum(dim=-1).nanmean(dim=0).sqrt())
    return np.nan_to_num(errors, nan=plan.tolerance)


# JOINED: Teaching a trained model where readers disagree, from the images that several of them read.


# Each image costs a prediction, and this many fix a landmark's spread to a few percent.
_ENOUGH_IMAGES = 100


def read_by_several(examples: Iterable[Example]) -> list[Example]:
    """Those that are worth a prediction, the earlier ones first."""
    chosen, counts = [], np.zeros(1, int)
    for example in examples:
        if example.by_rater is None or not example.spacing:
            continue
        _, freedom = scatter_of(example.by_rater)
        if ((freedom > 0) & (counts < _ENOUGH_IMAGES)).any():
            chosen.append(example)
            counts = counts + (freedom > 0)
    return chosen if counts.max() >= FEWEST_IMAGES else []


def with_readers(model: Model, examples: Sequence[Example], progress: Progress) -> Model:
    """`examples` come from `read_by_several`."""
    card, rows = model.card, []
    if not examples:
        return model
    for each in progress.over(examples, "Learning where readers disagree"):
        assert each.by_rater is not None
        (stages,) = model.networks.locate([each.canvas(card.plan.canvas)])
        cues = cues_of(stages, card.training_errors)[CUE]
        rows.append((cues, *scatter_of(each.by_rater * pixel_size(each.spacing))))
    readers = Readers.fit(*np.swapaxes(rows, 0, 1))
    return Model(card.model_copy(update={"readers": readers}), model.networks)


# JOINED: The default training in miniature, to learn in seconds whether a device can run it.


_SIDE = 64
_PROTOCOL = {"name": "rehearsal", "tolerance_mm": 2, "landmarks": ["first", "second", "third"]}
_NARROW = {"localiser": {"input_size": _SIDE, "width": 8, "pretrained": False}, "fine": {"width": 8}}


def rehearse(device: torch.device) -> None:
    """Two steps of every stage on noise, and a prediction. Raises whatever a real training would."""
    examples = [_noise(seed) for seed in range(2)]
    settings = Settings().changed(_NARROW, "the rehearsal").capped(2)
    model = train(
        examples, [], Protocol.model_validate(_PROTOCOL), settings, device=device, progress=Progress()
    )
    model.predict(examples[0].read(), examples[0].spacing)


def _noise(seed: int) -> Example:
    random = np.random.default_rng(seed)
    pixels, points = random.random((_SIDE, _SIDE), np.float32), random.uniform(0, _SIDE - 1, (3, 2))
    return Example(str(seed), str(seed), _SIDE, _SIDE, given_spacing(1), points, lambda: pixels)
