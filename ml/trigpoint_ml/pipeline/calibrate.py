"""From the networks' answers on held-out images to weights, risk, bins, regions and familiarity."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trigpoint_ml.code_version import code_version
from trigpoint_ml.config.settings import TrainingSettings
from trigpoint_ml.errors import TooFewLabelsError
from trigpoint_ml.geometry import distances, pixel_size
from trigpoint_ml.labels.examples import Example, exclude_known_patients
from trigpoint_ml.pipeline.card import FORMAT_VERSION, LandmarkCard, ModelCard, StageErrors
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.types import Floats, Integers
from trigpoint_ml.uncertainty.calibration import calibrate_landmark, mahalanobis_scores
from trigpoint_ml.uncertainty.cues import PRIOR_WEIGHTS, Cues, compute_cues, stack_cues
from trigpoint_ml.uncertainty.estimate import Estimate, Region
from trigpoint_ml.uncertainty.familiarity import Familiarity
from trigpoint_ml.uncertainty.flags import GROSS_TOLERANCES
from trigpoint_ml.uncertainty.intervals import calibrate_factors
from trigpoint_ml.uncertainty.measures import MeasureName, restore_peaks
from trigpoint_ml.uncertainty.raters import RATER_CUE, RaterModel, rater_scatter
from trigpoint_ml.uncertainty.risk import RiskModel, RiskTable
from trigpoint_ml.uncertainty.stages import StageOutputs, fit_stage_weights
from trigpoint_ml.uncertainty.votes import RULE_GRID, VoteRule, fit_threshold_rule, search_rules

_FOLDS = 10


@dataclass(frozen=True)
class Calibrated:
    landmarks: tuple[LandmarkCard, ...]
    fine_weight: float
    risk: RiskModel | None
    risk_table: RiskTable | None
    familiarity: Familiarity | None
    errors_mm: StageErrors | None


def calibrate_model(
    protocol: Protocol,
    settings: TrainingSettings,
    training_points: Integers,
    training_errors: Floats,
    examples: Sequence[Example],
    located: Sequence[StageOutputs],
) -> Calibrated:
    """Bins, regions and the budget see each patient through weights and a risk fitted on the others."""

    def stacked(rows: Sequence[Floats], *shape: int) -> Floats:
        return np.reshape(rows, (len(examples), *shape))

    count, gross = len(protocol.names), GROSS_TOLERANCES * protocol.tolerance_mm
    labels = stacked([example.points for example in examples], count, 2)
    to_mm = stacked([pixel_size(example.spacing) for example in examples], 1, 2)
    patients = np.unique([example.patient for example in examples], return_inverse=True)[1]
    folds = patients % _FOLDS
    rules, located = fit_rules(settings.measure, count, examples, located, folds)
    misses = (stacked([each.answers() for each in located], 3, count, 2).swapaxes(0, 1) - labels) * to_mm

    blended = np.zeros_like(misses)
    for fold in np.unique(folds):
        blended[:, folds == fold] = fit_stage_weights(misses[:, folds != fold]).blend(
            misses[:, folds == fold]
        )
    by_stage = np.linalg.norm([*blended, misses[-1]], axis=-1)
    errors = np.where(training_points > 0, by_stage[2], np.nan)
    covariances = stacked([each.to_image.covariances(each.covariances) for each in located], count, 2, 2)
    scores = mahalanobis_scores(blended[-1] / to_mm, covariances)

    cues = stack_cues([compute_cues(each, training_errors) for each in located])
    risk, uncertainties = None, stacked([each.measured.uncertainties for each in located], count)
    if settings.measure == "learned-risk" and len(np.unique(folds[np.isfinite(errors).any(axis=1)])) > 1:
        risk = RiskModel.fit(cues, errors, gross, PRIOR_WEIGHTS)
        uncertainties = cross_fitted_risks(cues, errors, gross, folds)

    weights = fit_stage_weights(misses)
    landmarks = tuple(
        LandmarkCard(
            name=name,
            training_points=int(training_points[index]),
            training_error=training_errors[index],
            refiner_weight=weights.refiner[index],
            errors_mm=_mean_errors(by_stage[..., index]),
            calibration=calibrate_landmark(
                uncertainties[:, index],
                errors[:, index],
                scores[:, index],
                settings.bins,
                settings.merge_middle_bins,
            ),
            rule=rules[index],
        )
        for index, name in enumerate(protocol.names)
    )
    calibrated = any(landmark.calibration for landmark in landmarks)
    return Calibrated(
        landmarks=landmarks,
        fine_weight=weights.fine,
        risk=risk,
        risk_table=RiskTable.fit(uncertainties, errors, gross, patients[:, None]) if calibrated else None,
        familiarity=Familiarity.fit(cues, training_points > 0) if calibrated else None,
        errors_mm=_mean_errors(by_stage.reshape(len(by_stage), -1)),
    )


def cross_fitted_risks(cues: Cues, errors: Floats, gross: float, folds: Integers) -> Floats:
    risks = np.zeros_like(errors)
    for fold in np.unique(folds):
        others = np.where((folds != fold)[:, None], errors, np.nan)
        risks[folds == fold] = RiskModel.fit(cues, others, gross, PRIOR_WEIGHTS).predict(cues)[folds == fold]
    return risks


def _mean_errors(by_stage: Floats) -> StageErrors | None:
    known = np.isfinite(by_stage).all(axis=0)
    if not known.any():
        return None
    ensemble, fine, refined, refiner_alone = by_stage[:, known].mean(axis=1)
    return StageErrors(ensemble=ensemble, fine=fine, refiner_alone=refiner_alone, refined=refined)


# JOINED: Fitting the PHD family's rules on held-out images.


def fit_rules(
    measure: MeasureName,
    landmarks: int,
    examples: Sequence[Example],
    located: Sequence[StageOutputs],
    folds: Integers,
) -> tuple[Sequence[VoteRule | None], Sequence[StageOutputs]]:
    """Each landmark's rule, and the stages as they answer under rules that were fitted on the other folds."""
    pairs = list(zip(examples, located, strict=True))
    if measure == "adaptive-prediction" and pairs:
        errors = np.array([_errors_on_the_grid(*pair) for pair in pairs])
        others = {fold: search_rules(errors[folds != fold]) for fold in np.unique(folds)}
        return search_rules(errors), [
            each.under(others[fold]) for each, fold in zip(located, folds, strict=True)
        ]
    if measure in ("peak-patch", "candidate-smoothing") and pairs:
        errors = np.array([_errors(example, stages, stages.measured.points) for example, stages in pairs])
        heights = restore_peaks(np.array([stages.measured.uncertainties for stages in located]))
        return [fit_threshold_rule(*own) for own in zip(heights.T, errors.T, strict=True)], located
    return [None] * landmarks, located


def _errors_on_the_grid(example: Example, stages: StageOutputs) -> Floats:
    votes = stages.coarse.votes
    assert votes
    return _errors(example, stages, np.array([votes.averaged([rule]) for rule in RULE_GRID]))


def _errors(example: Example, stages: StageOutputs, points: Floats) -> Floats:
    return distances(stages.to_image.points(points), example.points, example.spacing)


# JOINED: Calibrating the measurements' intervals, on the images that calibrated the landmarks' regions.


def with_interval_factors(
    card: ModelCard, examples: Sequence[Example], located: Sequence[StageOutputs]
) -> ModelCard:
    held_out = (
        (
            list(_estimates(card, stages)),
            dict(zip(card.protocol.names, example.points, strict=True)),
            example.spacing,
        )
        for example, stages in zip(examples, located, strict=True)
    )
    return card.model_copy(update={"interval_factors": calibrate_factors(card.protocol, held_out)})


def _estimates(card: ModelCard, stages: StageOutputs) -> Iterator[Estimate]:
    points = card.points(stages)
    covariances = stages.to_image.covariances(stages.covariances)
    for landmark, (x, y), ((xx, xy), (_, yy)) in zip(card.landmarks, points, covariances, strict=True):
        if landmark.calibration and np.isfinite([x, y, xx, xy, yy]).all():
            region = Region(cov_xx=xx, cov_xy=xy, cov_yy=yy, scale=landmark.calibration.region_scale)
            yield Estimate(name=landmark.name, x=x, y=y, region=region)


# JOINED: New bins, regions and flags for networks that stay as they are.


def recalibrate(
    model: TrainedModel, examples: Sequence[Example], protocol: Protocol, progress: Progress
) -> TrainedModel:
    """On the examples of those patients whom the networks have never seen.

    `protocol` may be a later version of the model's own, with another tolerance or new measurements.
    """
    model = _under(protocol, model)
    started, card, seen = time.monotonic(), model.card, model.card.trained_on
    usable = [example for example in exclude_known_patients(examples, seen) if example.spacing]
    located = [
        model.networks.locate([each.canvas(card.plan.canvas)])[0]
        for each in progress.over(usable, "Calibrating")
    ]
    taught = np.array([landmark.training_points for landmark in card.landmarks])
    calibrated = calibrate_model(card.protocol, card.settings, taught, card.training_errors, usable, located)
    lacking = [landmark.name for landmark in calibrated.landmarks if not landmark.calibration]
    if len(lacking) == len(card.landmarks):
        raise TooFewLabelsError(
            f"too few images to calibrate on: {len(usable)} have independent labels, a spacing and a "
            f"calibration patient, and are new to the networks; import labels or make more blind reads"
        )

    checksums = {example.checksum for example in usable}
    warnings = [f"Too few labelled images to calibrate: the model flags {', '.join(lacking)}."]
    report = {
        "calibration_images": len(usable),
        "device": model.networks.device.type,
        "seconds": time.monotonic() - started,
        "errors_mm": calibrated.errors_mm,
        "warnings": tuple(warnings) if lacking else (),
    }
    renewed = {
        "format_version": FORMAT_VERSION,
        "code_version": code_version(),
        "report": card.report.model_copy(update=report),
        "landmarks": calibrated.landmarks,
        "fine_weight": calibrated.fine_weight,
        "risk": calibrated.risk,
        "risk_table": calibrated.risk_table,
        "familiarity": calibrated.familiarity,
        "learned_from": tuple(sorted(seen | checksums)),
        "calibrated_on": tuple(sorted(checksums)),
    }
    return TrainedModel(
        with_interval_factors(card.model_copy(update=renewed), usable, located), model.networks
    )


def _under(protocol: Protocol, model: TrainedModel) -> TrainedModel:
    """A copy that shares the weights, and reads lengths in tolerances as it will once it is saved."""
    networks = copy.copy(model.networks)
    networks.tolerance_mm = protocol.tolerance_mm
    return TrainedModel(model.card.model_copy(update={"protocol": protocol}), networks)


def fit_rater_model(model: TrainedModel, examples: Sequence[Example], progress: Progress) -> TrainedModel:
    """`examples` come from `read_by_several`."""
    card, rows = model.card, []
    if not examples:
        return model
    for each in progress.over(examples, "Learning where readers disagree"):
        assert each.by_rater is not None
        (stages,) = model.networks.locate([each.canvas(card.plan.canvas)])
        cues = compute_cues(stages, card.training_errors)[RATER_CUE]
        rows.append((cues, *rater_scatter(each.by_rater * pixel_size(each.spacing))))
    readers = RaterModel.fit(*np.swapaxes(rows, 0, 1))
    return TrainedModel(card.model_copy(update={"readers": readers}), model.networks)
