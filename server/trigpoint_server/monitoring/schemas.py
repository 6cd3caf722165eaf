from datetime import date, datetime

from trigpoint_ml.monitoring.shares import Share
from trigpoint_ml.monitoring.signs import Sign
from trigpoint_server.web.schemas import Answer


class DriftWarning(Answer):
    sign: Sign
    scanner: str
    at: datetime
    since: datetime
    """When the image arrived with which the change seems to have begun."""
    cases: int
    """From then until the warning."""
    seen: float
    """The share of those cases' points that was in the top bin, or outside its region."""
    expected: float


class Correction(Answer):
    bin: int
    points: int
    """That reviewers checked with the prediction in view."""
    mean_mm: float


class Period(Answer):
    start: date
    cases: int
    """That were first predicted."""
    flag_rate: float | None
    corrections: list[Correction]
    seconds_a_case: float | None
    seconds_a_blind_read: float | None
    blind_reads: int
    coverage: Share | None
    """Of blind readers' points, by the 90% regions."""
    missed: Share | None
    """Of all points: gross errors that are not flagged."""
    missed_of_gross: Share | None
    """Of the gross errors."""
    passed: Share | None
    """How many unflagged gross errors that makes in the cases that had no blind read."""


class Series(Answer):
    scanner: str | None
    """Null for all together, and empty for images that name none."""
    whole: Period
    periods: list[Period]


class Monitoring(Answer):
    days_a_period: int
    gross_mm: float
    warnings: list[DriftWarning]
    """Of the active release, whenever they were raised."""
    overall: Series
    scanners: list[Series]
    """The 20 with the most cases."""
