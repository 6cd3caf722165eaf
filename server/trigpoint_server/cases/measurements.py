"""The protocol's measurements of a case as it stands, and the scale that they rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field

from trigpoint_ml.geometry import Point, Size, Spacing, SpacingOrigin
from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.measurements import Caveat, NormClass, check_scale, length_caveat, measure
from trigpoint_ml.protocols.operations import Unit, landmarks_of
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.estimate import FlagReason, Region, UncertaintySource
from trigpoint_ml.uncertainty.intervals import MeasurementInterval, compute_intervals
from trigpoint_server.cases.adjudication import Opinion
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Prediction, Report
from trigpoint_server.models.images import Image


@dataclass(frozen=True)
class Scale:
    """What turns an image's pixels into lengths and angles."""

    spacing: Spacing | None
    aspect: float
    size: Size

    @classmethod
    def of(cls, image: Image) -> Self:
        return cls(image.spacing, image.header.aspect, Size(image.width, image.height))

    @classmethod
    def as_signed(cls, report: Report) -> Self:
        findings, image = report.findings, report.case.image
        return cls(findings.spacing, findings.pixel_aspect, Size(image.width, image.height))


class TypicalError(ResponseSchema):
    """Between which values the mean error of this bin lies. No guarantee for one point."""

    low: float
    high: float | None


class PointOut(ResponseSchema):
    x: float
    y: float


class LandmarkOut(ResponseSchema):
    name: str
    x: float | None
    """The person's point where there is one, else the model's. Null when not visible."""
    y: float | None
    status: Status
    predicted: PointOut | None = None
    uncertainty: float | None = None
    bin: int | None = None
    flagged: bool = False
    reason: FlagReason | Literal["readers disagree"] | None = None
    decides: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """The measurements whose class is in doubt, and hinges most on this point."""
    region: Region | None = None
    """The 90% region, around the predicted point."""
    typical_error_mm: TypicalError | None = None
    doubt: UncertaintySource | None = None
    """Null where the release has seen too few images with several readers to tell."""
    reader_spread_mm: float | None = None
    """How far a reader is expected to lie from the readers' mean."""
    imported: bool = False
    """Whether the point is the mean of imported labels, which nobody has changed here."""
    opinions: list[Opinion] = []  # noqa: RUF012 (pydantic copies defaults)
    """The first and the second, where they are to be adjudicated."""


def describe_scale(protocol: Protocol, scale: Scale, landmarks: Sequence[LandmarkOut]) -> dict[str, Any]:
    """The fields of `CaseOut` that tell of it."""
    spacing = scale.spacing
    warning = check_scale(protocol, _points(landmarks), spacing, scale.size, _guessed(landmarks))
    caveat = length_caveat(spacing, warning)
    return {
        "spacing_mm": spacing,
        "pixel_aspect": spacing.y / spacing.x if spacing else scale.aspect,
        "scale_warning": warning,
        "length_caveat": caveat,
        "takes_ruler": spacing is None or spacing.origin is SpacingOrigin.RULER or caveat is not None,
    }


class MeasuredOut(ResponseSchema):
    name: str
    value: float
    unit: Unit | Literal["px"]
    class_: NormClass | None = Field(serialization_alias="class")
    caveat: Caveat | None
    """Why it cannot be held against a norm, and so has no class."""
    interval: MeasurementInterval | None
    """Holds a person's value nine times in ten. Null where all is checked, or nothing is calibrated."""
    unchecked: list[str]
    """Its landmarks that no person has checked."""


def measure_case(
    protocol: Protocol,
    scale: Scale,
    prediction: Prediction | None,
    landmarks: Sequence[LandmarkOut],
) -> list[MeasuredOut]:
    points, spacing = _points(landmarks), scale.spacing
    unchecked = {each.name for each in landmarks if each.status is Status.UNCHECKED}
    found = {}
    if prediction:
        estimates = [each for each in prediction.estimates if each.name in unchecked]
        factors = prediction.release.flag_calibration.interval_factors_for(protocol)
        found = compute_intervals(protocol, points, estimates, spacing, factors)
    uses = {each.name: landmarks_of(each.value) for each in protocol.measurements}
    return [
        MeasuredOut(
            name=each.name,
            value=each.value,
            unit=each.unit,
            class_=each.class_,
            caveat=each.caveat,
            interval=found.get(each.name),
            unchecked=[name for name in protocol.names if name in unchecked and name in uses[each.name]],
        )
        for each in measure(
            protocol, points, spacing, aspect=scale.aspect, size=scale.size, guessed=_guessed(landmarks)
        )
    ]


def signed_measurements(
    report: Report, prediction: Prediction | None, landmarks: Sequence[LandmarkOut]
) -> list[MeasuredOut]:
    """Values and classes as they were signed. The intervals follow from things that never change."""
    findings = report.findings
    measured = measure_case(report.protocol, Scale.as_signed(report), prediction, landmarks)
    found = {each.name: each.interval for each in measured}
    names = {each.title: each.name for each in findings.landmarks}
    return [
        MeasuredOut.model_validate(
            dict(each)
            | {"interval": found.get(each.name), "unchecked": [names[title] for title in each.unchecked]}
        )
        for each in findings.measurements
    ]


def _points(landmarks: Sequence[LandmarkOut]) -> Mapping[str, Point]:
    return {each.name: (each.x, each.y) for each in landmarks if each.x is not None and each.y is not None}


def _guessed(landmarks: Sequence[LandmarkOut]) -> set[str]:
    return {
        each.name
        for each in landmarks
        if each.status is Status.UNCHECKED and each.reason is FlagReason.UNFAMILIAR
    }
