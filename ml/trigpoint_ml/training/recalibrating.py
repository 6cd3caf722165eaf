"""New bins, regions and flags for networks that stay as they are."""

import time
from collections.abc import Sequence

import numpy as np

from trigpoint_ml.code_version import code_version
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.model.model import Model
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.calibrating import calibrate_model
from trigpoint_ml.training.example import Example
from trigpoint_ml.training.interval_factors import with_interval_factors


def recalibrate(model: Model, examples: Sequence[Example], progress: Progress) -> Model:
    """On those of the examples that the networks have never seen."""
    started, card, seen = time.monotonic(), model.card, model.card.trained_on
    usable = [example for example in examples if example.spacing and example.checksum not in seen]
    located = [
        model.networks.locate([fit_to_canvas(each.read(), each.spacing, card.plan.canvas)])[0]
        for each in progress.over(usable, "Calibrating")
    ]
    taught = np.array([landmark.training_points for landmark in card.landmarks])
    calibrated = calibrate_model(card.protocol, card.settings, taught, card.training_errors, usable, located)
    lacking = [landmark.name for landmark in calibrated.landmarks if not landmark.calibration]
    if len(lacking) == len(card.landmarks):
        raise InputError(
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
