from datetime import datetime
from typing import Literal

from pydantic import Field

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.intervals import Factors, Interval
from trigpoint_ml.protocols.measuring import Class
from trigpoint_ml.protocols.operations import Unit
from trigpoint_ml.uncertainty.estimate import Reason, Region
from trigpoint_server.cases.states import CaseState
from trigpoint_server.web.schemas import Answer, Body


class CaseSummary(Answer):
    id: int
    state: CaseState
    revision: int
    touched: bool
    flags: int
    risk: float
    """The worklist's order: larger comes first."""
    error: str | None
    image_name: str | None
    frame: int
    sop_instance_uid: str | None
    patient_id: str | None
    patient_name: str | None
    study_date: str | None
    """As DICOM gives it: YYYYMMDD, and not always a real date."""
    created_at: datetime
    leased_to: str | None
    """Who has it open."""
    referred_to: str | None


class Point(Answer):
    x: float
    y: float


class TypicalError(Answer):
    """Between which values the mean error of this bin lies. No guarantee for one point."""

    low: float
    high: float | None


class LandmarkOut(Answer):
    name: str
    x: float | None
    """The person's point where there is one, else the model's. Null when not visible."""
    y: float | None
    status: Status
    predicted: Point | None = None
    uncertainty: float | None = None
    bin: int | None = None
    flagged: bool = False
    reason: Reason | Literal["class in doubt"] | None = None
    decides: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """The measurements whose class is in doubt, and hinges most on this point."""
    region: Region | None = None
    """The 90% region, around the predicted point."""
    typical_error_mm: TypicalError | None = None


class MeasuredOut(Answer):
    name: str
    value: float
    unit: Unit | Literal["px"]
    class_: Class | None = Field(serialization_alias="class")
    interval: Interval | None
    """Holds a person's value nine times in ten. Null where all is checked, or nothing is calibrated."""
    unchecked: list[str]
    """Its landmarks that no person has checked."""


class Signature(Answer):
    by: str
    at: datetime


class CaseOut(CaseSummary):
    project: str
    width: int
    height: int
    frames: int
    """How many can be stepped through: the file's own, or the phases of its cine."""
    position: int
    """Which of those is the case's, from 1."""
    phases: list[int]
    """For a cine that came as one file a phase, the images' ids in order of time. Otherwise empty."""
    spacing_mm: Spacing | None
    takes_ruler: bool
    """Whether a reviewer may measure the spacing."""
    release: int | None
    """The number of the release that predicted it."""
    bins: int | None
    signature: Signature | None
    amendment: str | None
    """Why it was opened again after a signature."""
    interval_factors: Factors
    measurements: list[MeasuredOut]
    landmarks: list[LandmarkOut]
    """In the protocol's order. One that neither a model nor a person has placed is left out."""


class NextCase(Answer):
    case: CaseOut | None


class LeaseOut(Answer):
    is_yours: bool
    leased_to: str | None
    """Null for a finished case."""


class PointIn(Body):
    x: float
    y: float


class RulerIn(Body):
    revision: int
    start: PointIn
    end: PointIn
    millimetres: float = Field(ge=0.01, le=2000)
    """From start to end. Pixels are taken to be square."""
