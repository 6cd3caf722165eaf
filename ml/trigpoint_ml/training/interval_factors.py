"""Calibrating the measurements' intervals, on the images that calibrated the landmarks' regions."""

from collections.abc import Iterator, Sequence

import numpy as np

from trigpoint_ml.model.card import Card
from trigpoint_ml.protocols.intervals import calibrate_factors
from trigpoint_ml.training.example import Example
from trigpoint_ml.uncertainty.estimate import Estimate, Region
from trigpoint_ml.uncertainty.stages import Stages


def with_interval_factors(card: Card, examples: Sequence[Example], located: Sequence[Stages]) -> Card:
    held_out = (
        (
            list(_estimates(card, stages)),
            dict(zip(card.protocol.names, example.points, strict=True)),
            example.spacing,
        )
        for example, stages in zip(examples, located, strict=True)
    )
    return card.model_copy(update={"interval_factors": calibrate_factors(card.protocol, held_out)})


def _estimates(card: Card, stages: Stages) -> Iterator[Estimate]:
    points = card.points(stages)
    covariances = stages.to_image.covariances(stages.covariances)
    for landmark, (x, y), ((xx, xy), (_, yy)) in zip(card.landmarks, points, covariances, strict=True):
        if landmark.calibration and np.isfinite([x, y, xx, xy, yy]).all():
            region = Region(cov_xx=xx, cov_xy=xy, cov_yy=yy, scale=landmark.calibration.region_scale)
            yield Estimate(name=landmark.name, x=x, y=y, region=region)
