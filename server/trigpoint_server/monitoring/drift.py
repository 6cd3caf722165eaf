"""The warnings that a release's calibration may not hold for a scanner's images."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.drift import DriftSignal
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.monitoring import DriftTest
from trigpoint_server.models.releases import Release


class DriftWarning(ResponseSchema):
    sign: DriftSignal
    scanner: str
    at: datetime
    since: datetime
    """When the change seems to have begun."""
    cases: int
    """The number of cases from `since` until the warning."""
    seen: float
    """The share of those cases' points that was in the top bin, or outside its region."""
    expected: float


def list_drift_warnings(session: Session, release: Release | None) -> list[DriftWarning]:
    if release is None:
        return []
    raised = select(DriftTest).where(DriftTest.release_id == release.id, DriftTest.warned_at.is_not(None))
    return [
        DriftWarning.from_row(
            each,
            at=each.warned_at,
            since=each.rising_since,
            cases=each.evidence.run,
            seen=each.evidence.mean_of_run,
            expected=each.sign.expected(release.settings.bins),
        )
        for each in session.scalars(raised.order_by(DriftTest.warned_at))
    ]
