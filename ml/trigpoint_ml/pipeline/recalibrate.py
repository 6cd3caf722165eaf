"""New bins, regions and flags for networks that stay as they are."""

import copy
import time
from collections.abc import Sequence

import numpy as np

from trigpoint_ml.code_version import code_version
from trigpoint_ml.errors import TooFewLabelsError
from trigpoint_ml.labels.examples import Example, exclude_known_patients
from trigpoint_ml.pipeline.calibrate import calibrate_model, with_interval_factors
from trigpoint_ml.pipeline.card import FORMAT_VERSION
from trigpoint_ml.pipeline.model import Model
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol


def recalibrate(model: Model, examples: Sequence[Example], protocol: Protocol, progress: Progress) -> Model:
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
    return Model(with_interval_factors(card.model_copy(update=renewed), usable, located), model.networks)


def _under(protocol: Protocol, model: Model) -> Model:
    """A copy that shares the weights, and reads lengths in tolerances as it will once it is saved."""
    networks = copy.copy(model.networks)
    networks.tolerance_mm = protocol.tolerance_mm
    return Model(model.card.model_copy(update={"protocol": protocol}), networks)
