"""A model: networks, and the calibration that says how far to trust them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from trigpoint_ml.engine.precision import freeze
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.canvas import Canvas, fit_to_canvas
from trigpoint_ml.imaging.limits import as_input_error
from trigpoint_ml.pipeline.card import CARD_FILE, WEIGHTS_FILE, LandmarkCard, ModelCard, read_card
from trigpoint_ml.pipeline.networks import Networks
from trigpoint_ml.protocols.measurements import check_scale
from trigpoint_ml.types import Floats, Pixels
from trigpoint_ml.uncertainty.cues import Cues, compute_cues
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason, Region
from trigpoint_ml.uncertainty.flags import DEFAULT_POLICY, FlagPolicy, apply_flags, find_flags
from trigpoint_ml.uncertainty.measures import invert_peaks
from trigpoint_ml.uncertainty.raters import attribute_uncertainty
from trigpoint_ml.uncertainty.stages import StageOutputs


@dataclass(frozen=True, eq=False)
class TrainedModel:
    card: ModelCard
    networks: Networks

    def predict(
        self, pixels: Pixels, spacing: Spacing | None, policy: FlagPolicy = DEFAULT_POLICY, aspect: float = 1
    ) -> list[Estimate]:
        """One estimate a landmark, in the protocol's order. `aspect` shapes pixels that have no spacing."""
        return self.predict_batch([fit_to_canvas(pixels, spacing, self.card.plan.canvas, aspect)], policy)[0]

    def predict_batch(self, canvases: Sequence[Canvas], policy: FlagPolicy) -> list[list[Estimate]]:
        located = self.networks.locate(canvases)
        return [self.estimate(*each, policy) for each in zip(canvases, located, strict=True)]

    def estimate(self, canvas: Canvas, stages: StageOutputs, policy: FlagPolicy) -> list[Estimate]:
        card = self.card
        cues = compute_cues(stages, card.training_errors)
        uncertainties = card.risk.predict(cues) if card.risk else stages.measured.uncertainties
        points = card.points(stages)
        covariances = stages.to_image.covariances(stages.covariances)
        doubt = self._doubt(canvas, cues)

        # A lost point still needs a place in the image, from which a reviewer can drag it.
        last_pixel = np.array(canvas.image_size) - 1
        lost = ~np.isfinite(points.sum(axis=1))
        points = np.where(lost[:, None], last_pixel / 2, points).clip(0, last_pixel)
        answers = zip(card.landmarks, points, covariances, np.where(lost, np.nan, uncertainties), strict=True)
        estimates = [_estimate(*answer, doubt) for answer in answers]
        flags = find_flags(estimates, policy, card.flag_calibration, card.protocol, canvas.image_spacing)
        return attribute_uncertainty(
            apply_flags(estimates, flags), card.readers, cues, canvas, card.protocol.tolerance_mm
        )

    def _doubt(self, canvas: Canvas, cues: Cues) -> FlagReason | None:
        familiarity = self.card.familiarity
        if canvas.blank or (familiarity and familiarity.strangeness(cues) > familiarity.limit):
            return FlagReason.UNFAMILIAR
        if canvas.spacing is None:
            return FlagReason.NO_SPACING
        # Risks are judged in mm, so a scale that is far too small would make every point look safe.
        is_wrong = check_scale(self.card.protocol, {}, canvas.image_spacing, canvas.image_size)
        return FlagReason.IMPLAUSIBLE_SCALE if is_wrong else None


def _estimate(
    landmark: LandmarkCard,
    point: Floats,
    covariance: Floats,
    uncertainty: float,
    image_doubt: FlagReason | None,
) -> Estimate:
    """With the doubts that only the model can see. The rule for flags adds the others."""
    calibration = landmark.calibration
    bin_ = int(calibration.bins.assign(np.array(uncertainty))) if calibration else None
    region = None
    if np.isfinite(covariance).all():
        (xx, xy), (_, yy) = covariance
        region = Region(
            cov_xx=xx, cov_xy=xy, cov_yy=yy, scale=calibration.region_scale if calibration else None
        )
    rule = landmark.rule if calibration and region else None
    breaks_rule = rule and uncertainty > invert_peaks(np.array(rule.threshold))
    return Estimate(
        name=landmark.name,
        x=point[0],
        y=point[1],
        uncertainty=uncertainty if np.isfinite(uncertainty) else None,
        bin=bin_,
        reason=image_doubt or (FlagReason.HIGH_UNCERTAINTY if breaks_rule else None),
        region=region,
        typical_error_mm=calibration.bins.bounds(bin_) if calibration and bin_ and not image_doubt else None,
    )


# JOINED: A model on disk: JSON and safetensors, so that opening one runs no code.


def save_model(model: TrainedModel, folder: Path) -> None:
    """Both files are written aside first, so that a full disk cannot spoil a model that is already there."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.networks.state_dict().items()}
    contents = {WEIGHTS_FILE: save(weights), CARD_FILE: model.card.model_dump_json(indent=1).encode()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        for name, content in contents.items():
            Path(aside, name).write_bytes(content)
        for name in contents:
            Path(aside, name).replace(folder / name)


def load_model(folder: Path, device: torch.device) -> TrainedModel:
    card = read_card(folder)
    networks = Networks(card.protocol, card.settings, card.plan).to(device)
    freeze(networks)
    try:
        networks.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS_FILE}: damaged or cut off ({error})") from error
    except RuntimeError as error:
        raise InputError(f"{folder / WEIGHTS_FILE}: not the weights that {CARD_FILE} describes") from error
    return TrainedModel(card, networks)


# JOINED: Trying a model from elsewhere, whose card may ask for any amount of memory or not fit its weights.


_LONGEST_SIDE = 2048


def validate_model(folder: Path, device: torch.device) -> TrainedModel:
    """The model, once it has been seen to predict."""
    card = read_card(folder)
    sides = (*card.plan.canvas, *card.plan.input, card.plan.crop)
    if not all(0 < side <= _LONGEST_SIDE for side in sides):
        raise InputError(f"{folder / CARD_FILE}: the plan's sizes must be from 1 to {_LONGEST_SIDE} pixels")

    with as_input_error(str(folder / CARD_FILE), "describes a model that cannot predict"):
        # Each weight takes at least a byte, so a small file cannot make the worker build a huge network.
        if _count_weights(card) > (folder / WEIGHTS_FILE).stat().st_size:
            raise InputError(f"{folder / WEIGHTS_FILE}: too small for the weights that {CARD_FILE} describes")
        model = load_model(folder, device)
        if not all(weights.isfinite().all() for weights in model.networks.parameters()):
            raise InputError(f"{folder / WEIGHTS_FILE}: some weights are not finite numbers")
        grain = np.random.default_rng(0).random(card.plan.canvas[::-1], np.float32)
        model.predict(grain, Spacing(1, 1, "a trial"))
    return model


def _count_weights(card: ModelCard) -> int:
    """Without the refiner, whose library needs real tensors, and whose settings keep it small."""
    settings = card.settings.with_changes({"refiner": {"name": "none"}}, CARD_FILE)
    with torch.device("meta"):
        return sum(weights.numel() for weights in Networks(card.protocol, settings, card.plan).parameters())
