from datetime import datetime

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.label import Status
from trigpoint_ml.uncertainty.estimate import Reason, Region
from trigpoint_server.cases.states import CaseState
from trigpoint_server.web.schemas import Answer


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
    reason: Reason | None = None
    region: Region | None = None
    """The 90% region, around the predicted point."""
    typical_error_mm: TypicalError | None = None


class Signature(Answer):
    by: str
    at: datetime


class CaseOut(CaseSummary):
    project: str
    width: int
    height: int
    spacing_mm: Spacing | None
    release: int | None
    """The number of the release that predicted it."""
    bins: int | None
    signature: Signature | None
    landmarks: list[LandmarkOut]
    """In the protocol's order. One that neither a model nor a person has placed is left out."""
