"""A case's report as routes show it: its latest findings, everyone who signed, and what they changed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.intervals import MeasurementInterval
from trigpoint_server.cases.blind_reads import is_withheld, record_exposures
from trigpoint_server.cases.measurements import LandmarkOut, signed_measurements
from trigpoint_server.cases.points import point_distance
from trigpoint_server.core.errors import NotFoundError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Case, CaseState
from trigpoint_server.models.findings import Findings, SignedLandmark, SignedMeasurement
from trigpoint_server.projects import ProtocolOut


class Signer(ResponseSchema):
    by: str
    at: datetime
    role: Literal["first opinion", "second opinion", "signed", "adjudicated", "amended"]
    reason: str | None = None
    """Why the case was amended."""
    changes: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """Sentences that say what an amendment changed, or which points a second opinion disputed."""


class FindingsOut(ResponseSchema):
    case_id: int
    revision: int
    """The revision at which the case was signed."""
    findings: Findings
    protocol: ProtocolOut
    """The version of the protocol that the case was signed under."""
    intervals: dict[str, MeasurementInterval]
    """The interval of each measurement that rests on unchecked points."""
    signers: list[Signer]
    """Everyone who signed, oldest first."""
    amendment: str | None
    """Why the case is open again. These findings hold until its next signature."""
    withdrawal: str | None
    """Why these findings were withdrawn."""


def show_findings(session: Session, actor: Actor, case: Case) -> FindingsOut:
    report = case.report
    if report is None or is_withheld(session, actor, case):
        raise NotFoundError(f"case {case.id} has no signature to show")
    record_exposures(session, actor, [case.id])
    landmarks = [
        LandmarkOut(name=each.name, status=each.status, x=each.point[0], y=each.point[1])
        for each in report.findings.landmarks
        if each.point
    ]
    return FindingsOut(
        case_id=case.id,
        revision=report.revision,
        findings=report.findings,
        protocol=ProtocolOut.model_validate(report.protocol),
        intervals={
            each.name: each.interval for each in signed_measurements(report, landmarks) if each.interval
        },
        signers=list(_list_signers(case)),
        amendment=None if case.state is CaseState.SIGNED else case.amendment,
        withdrawal=report.withdrawal,
    )


def _list_signers(case: Case) -> Iterator[Signer]:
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
            changes=list(_describe_changes(before, findings)) if before else [],
        )
        since, before = report.revision, findings


def _describe_changes(before: Findings, after: Findings) -> Iterator[str]:
    # The wrong patient's name must not appear on the right patient's report.
    if before.patient != after.patient:
        yield "The patient was corrected."
    if before.protocol_version != after.protocol_version:
        yield f"The protocol went from version {before.protocol_version} to {after.protocol_version}."
    earlier = {each.name: each for each in before.landmarks}
    for landmark in after.landmarks:
        if change := _describe_move(earlier[landmark.name], landmark, after):
            yield f"{landmark.title} {change}."
    old, new = ({each.name: each for each in findings.measurements} for findings in (before, after))
    for name, measurement in (old | new).items():
        if (was := _format_value(old.get(name))) != (is_now := _format_value(new.get(name))):
            yield f"{measurement.title} went from {was} to {is_now}."


def _describe_move(before: SignedLandmark, after: SignedLandmark, findings: Findings) -> str | None:
    if before.point == after.point:
        if before.status.is_human_point == after.status.is_human_point:
            return None
        return "was checked" if after.status.is_human_point else "went back to unchecked"
    if after.point is None:
        return "was marked as not visible"
    if before.point is None:
        return "was placed"
    distance = point_distance(before.point, after.point, findings.spacing, findings.pixel_aspect)
    return f"was moved by {distance:.1f} mm" if findings.spacing else f"was moved by {distance:.0f} pixels"


def _format_value(measurement: SignedMeasurement | None) -> str:
    if measurement is None:
        return "no value"
    value, unit = measurement.value, measurement.unit
    number = {"deg": f"{value:.1f}°", "ratio": f"{value:.2f}"}.get(unit, f"{value:.1f} {unit}")
    return f"{number} ({measurement.class_})" if measurement.class_ else number
