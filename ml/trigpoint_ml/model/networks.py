"""The learned stages of a model, and what each says of an image."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from trigpoint_ml.arrays import Floats, Pixels
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.localisers.ensemble import Ensemble
from trigpoint_ml.refiners.cgp import ConvolutionalGP
from trigpoint_ml.refiners.refiner import Refiner
from trigpoint_ml.training.plan import Plan
from trigpoint_ml.training.settings import RefinerSettings, Settings
from trigpoint_ml.uncertainty.measures import MEASURES

REFINERS: dict[str, Callable[[int, RefinerSettings], Refiner]] = {"cgp": ConvolutionalGP}


@dataclass(frozen=True, eq=False)
class Stages:
    """One row a landmark, in the pixels of the stored image."""

    ensemble: Floats
    refiner: Floats
    ensemble_covariances: Floats
    refiner_covariances: Floats
    uncertainties: Floats

    def blended(self, weights: Floats) -> tuple[Floats, Floats]:
        """Points and covariances, with the refiner followed as far as each landmark's weight says."""
        points = self.ensemble + weights[:, None] * (self.refiner - self.ensemble)
        change = self.refiner_covariances - self.ensemble_covariances
        return points, self.ensemble_covariances + weights[:, None, None] * change


class Networks(nn.Module):
    def __init__(self, landmarks: int, settings: Settings, plan: Plan) -> None:
        super().__init__()
        self.plan, self.measure = plan, MEASURES[settings.measure]
        self.ensemble = Ensemble(landmarks, settings.localiser, plan)
        build_refiner = REFINERS.get(settings.refiner.name)
        self.refiner = build_refiner(landmarks, settings.refiner) if build_refiner else None

    def first_stage(self, canvas: Tensor) -> Tensor:
        return torch.as_tensor(self.measure(self.ensemble.read(canvas), 1).points).float().to(canvas.device)

    def locate(self, pixels: Pixels, spacing: Spacing | None) -> Stages:
        canvas = fit_to_canvas(pixels, spacing, self.plan.canvas)
        picture = torch.from_numpy(canvas.pixels).to(next(self.parameters()).device)
        readings = self.ensemble.read(picture)
        spacing_mm = canvas.spacing.x if canvas.spacing else self.plan.typical_spacing_mm or 1
        points, uncertainties = self.measure(readings, spacing_mm)

        refined, refined_covariances = points, readings.mean.covariances
        if self.refiner:
            answer = self.refiner.refine(picture, picture.new_tensor(points).nan_to_num())
            refined, refined_covariances = (part.double().cpu().numpy() for part in answer)

        to_image = canvas.from_image.inverse()
        return Stages(
            ensemble=to_image.points(points),
            refiner=to_image.points(refined),
            ensemble_covariances=to_image.covariances(readings.mean.covariances),
            refiner_covariances=to_image.covariances(refined_covariances),
            uncertainties=uncertainties,
        )
