"""A case's report: its latest findings, everyone who signed on the way there, and what they changed."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.intervals import MeasurementInterval
from trigpoint_server.cases.blind_reads import is_withheld, record_exposures
from trigpoint_server.cases.measurements import LandmarkOut, signed_measurements
from trigpoint_server.core.errors import NotFoundError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Case, CaseState, Report
from trigpoint_server.models.findings import Findings, SignedLandmark, SignedMeasurement
from trigpoint_server.projects import ProtocolOut


class Signer(ResponseSchema):
    by: str
    at: datetime
    role: Literal["first opinion", "second opinion", "signed", "adjudicated", "amended"]
    reason: str | None = None
    """Why it was amended."""
    changes: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """In sentences: what an amendment changed, or which points a second opinion disputed."""


class FindingsOut(ResponseSchema):
    case_id: int
    revision: int
    """At which they were signed."""
    findings: Findings
    protocol: ProtocolOut
    """The version that they were signed under."""
    intervals: dict[str, MeasurementInterval]
    """By measurement, for those that rest on unchecked points."""
    signers: list[Signer]
    """Oldest first."""
    amendment: str | None
    """Why the case is open again. These findings stand until its next signature."""
    withdrawal: str | None
    """Why these findings no longer stand."""


def show_findings(session: Session, actor: Actor, case: Case) -> FindingsOut:
    report = case.report
    if report is None or is_withheld(session, actor, case):
        raise NotFoundError(f"case {case.id} has no signature to show")
    record_exposures(session, actor, [case.id])
    return FindingsOut(
        case_id=case.id,
        revision=report.revision,
        findings=report.findings,
        protocol=ProtocolOut.model_validate(report.protocol),
        intervals=_intervals(case, report),
        signers=list(_signers(case)),
        amendment=None if case.state is CaseState.SIGNED else case.amendment,
        withdrawal=report.withdrawal,
    )


def _intervals(case: Case, report: Report) -> dict[str, MeasurementInterval]:
    """No release predicts a case again once it has been signed, so these never change either."""
    landmarks = [
        LandmarkOut(name=each.name, status=each.status, x=each.point[0], y=each.point[1])
        for each in report.findings.landmarks
        if each.point
    ]
    measured = signed_measurements(report, case.prediction, landmarks)
    return {each.name: each.interval for each in measured if each.interval}


def _signers(case: Case) -> Iterator[Signer]:
    since, before = 0, None
    for report in case.reports:
        findings, is_adjudicated = report.findings, False
        titles = {each.name: each.title for each in findings.landmarks}
        for read in case.second_opinions:
            if (first := read.first_opinion) and since < first.revision < report.revision:
                disputes = [f"Disagreed on {titles[name]}." for name in read.disputed]
                yield Signer(by=first.account.name, at=first.created_at, role="first opinion")
                yield Signer(
                    by=read.account.name, at=read.created_at, role="second opinion", changes=disputes
                )
                is_adjudicated = bool(disputes)
        yield Signer(
            by=findings.signed_by,
            at=findings.signed_at,
            role="amended" if before else "adjudicated" if is_adjudicated else "signed",
            reason=findings.amendment,
            changes=list(_changes(before, findings)) if before else [],
        )
        since, before = report.revision, findings


def _changes(before: Findings, after: Findings) -> Iterator[str]:
    """A wrong patient's name has no place on the right patient's report, so it is left out."""
    if before.patient != after.patient:
        yield "The patient was corrected."
    if before.protocol_version != after.protocol_version:
        yield f"The protocol went from version {before.protocol_version} to {after.protocol_version}."
    points = {each.name: each for each in before.landmarks}
    for placed in after.landmarks:
        if change := _point_change(points[placed.name], placed, after):
            yield f"{placed.title} {change}."
    old, new = ({each.name: each for each in own.measurements} for own in (before, after))
    for name, value in (old | new).items():
        if (was := _in_words(old.get(name))) != (is_now := _in_words(new.get(name))):
            yield f"{value.title} went from {was} to {is_now}."


def _point_change(before: SignedLandmark, after: SignedLandmark, findings: Findings) -> str | None:
    if before.point == after.point:
        if before.status.is_human_point == after.status.is_human_point:
            return None
        return "was checked" if after.status.is_human_point else "went back to unchecked"
    if after.point is None:
        return "was marked as not visible"
    if before.point is None:
        return "was placed"
    dx, dy = (new - old for old, new in zip(before.point, after.point, strict=True))
    if spacing := findings.spacing:
        return f"was moved by {math.hypot(dx * spacing.x, dy * spacing.y):.1f} mm"
    return f"was moved by {math.hypot(dx, dy * findings.pixel_aspect):.0f} pixels"


def _in_words(value: SignedMeasurement | None) -> str:
    if value is None:
        return "no value"
    number = {"deg": f"{value.value:.1f}°", "ratio": f"{value.value:.2f}"}
    class_ = f" ({value.class_})" if value.class_ else ""
    return number.get(value.unit, f"{value.value:.1f} {value.unit}") + class_
