"""A model: networks, and the calibration that says how far to trust them."""

from dataclasses import dataclass

import numpy as np

from trigpoint_ml.arrays import Floats, Pixels
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.model.card import Card, LandmarkCard
from trigpoint_ml.model.networks import Networks
from trigpoint_ml.uncertainty.estimate import Estimate, Reason, Region
from trigpoint_ml.uncertainty.flags import flag_top_bin


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    networks: Networks

    def predict(self, pixels: Pixels, spacing: Spacing | None) -> list[Estimate]:
        """One estimate a landmark, in the protocol's order."""
        stages = self.networks.locate(pixels, spacing)
        points, covariances = stages.blended(np.array([each.refiner_weight for each in self.card.landmarks]))
        # A lost point still needs a place in the image, from which a reviewer can drag it.
        last_pixel = np.array(pixels.shape[::-1]) - 1
        lost = ~np.isfinite(points.sum(axis=1))
        points = np.where(lost[:, None], last_pixel / 2, points).clip(0, last_pixel)
        uncertainties = np.where(lost, np.nan, stages.uncertainties)

        doubt = _doubt(pixels, spacing)
        return [
            flag_top_bin(_estimate(*answer, in_mm=spacing is not None), self.card.settings.bins, doubt)
            for answer in zip(self.card.landmarks, points, covariances, uncertainties, strict=True)
        ]


def _doubt(pixels: Pixels, spacing: Spacing | None) -> Reason | None:
    if np.ptp(pixels) == 0:
        return Reason.UNFAMILIAR
    return None if spacing else Reason.NO_SPACING


def _estimate(
    landmark: LandmarkCard, point: Floats, covariance: Floats, uncertainty: float, in_mm: bool
) -> Estimate:
    calibration = landmark.calibration
    bin_ = int(calibration.bins.assign(np.array(uncertainty))) if calibration else None
    region = None
    if np.isfinite(covariance).all():
        (xx, xy), (_, yy) = covariance
        region = Region(
            cov_xx=xx, cov_xy=xy, cov_yy=yy, scale=calibration.region_scale if calibration else None
        )
    return Estimate(
        name=landmark.name,
        x=point[0],
        y=point[1],
        uncertainty=uncertainty if np.isfinite(uncertainty) else None,
        bin=bin_,
        region=region,
        typical_error_mm=calibration.bins.bounds(bin_) if calibration and bin_ and in_mm else None,
    )
