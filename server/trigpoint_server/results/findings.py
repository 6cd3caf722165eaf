"""What was signed. A copy, so that no later correction or amendment changes a report that still waits."""

from datetime import datetime

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.measuring import Class
from trigpoint_ml.records import Record


class Placed(Record):
    name: str
    title: str
    status: Status
    point: tuple[float, float] | None
    """None where it is not visible."""


class Value(Record):
    name: str
    title: str
    value: float
    unit: str
    class_: Class | None
    unchecked: list[str]
    """The titles of its landmarks that no person has checked."""


class Findings(Record):
    project: str
    protocol: str
    norms: str | None
    release: int | None
    signed_by: str
    signed_by_a_person: bool
    signed_at: datetime
    amendment: str | None
    file_checksum: str
    frame: int
    spacing: Spacing | None
    landmarks: list[Placed]
    measurements: list[Value]
