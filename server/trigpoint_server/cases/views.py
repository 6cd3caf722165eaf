"""A case as routes show it: the prediction with people's points laid over it, or else its findings."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy.orm import Session

from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.measurements import Caveat
from trigpoint_ml.uncertainty.estimate import OUTSIDE_CALIBRATION, Estimate
from trigpoint_ml.uncertainty.flags import Flag
from trigpoint_ml.uncertainty.intervals import IntervalFactors
from trigpoint_server.cases.adjudication import Opinion, current_decisions, disputed_opinions
from trigpoint_server.cases.blind_reads import blind_draft, blocked_reason, is_withheld, record_exposures
from trigpoint_server.cases.lookup import find_cine_phases
from trigpoint_server.cases.measurements import (
    LandmarkOut,
    MeasuredOut,
    PointOut,
    Scale,
    describe_scale,
    measure_case,
    signed_measurements,
)
from trigpoint_server.cases.points import imported_decisions
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Awaited, Case, CaseState, Prediction, Report
from trigpoint_server.models.reviews import Decision, Decisions
from trigpoint_server.projects import ProtocolOut


class CaseSummary(ResponseSchema):
    id: int
    state: CaseState
    revision: int
    touched: bool
    awaits: Awaited | None
    flags: int
    """0 while it awaits a blind reader."""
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


def summarise_case(case: Case) -> CaseSummary:
    image, dicom = case.image, case.image.dicom
    return CaseSummary(
        id=case.id,
        state=case.state,
        revision=case.revision,
        touched=case.touched,
        awaits=case.awaits,
        flags=case.flags,
        risk=case.risk,
        error=case.error,
        image_name=image.name,
        frame=case.frame,
        sop_instance_uid=image.sop_instance_uid,
        patient_id=(dicom and dicom.patient_id) or None,
        patient_name=(dicom and dicom.patient_name) or None,
        study_date=(dicom and dicom.study_date) or None,
        created_at=case.created_at,
        leased_to=case.holder.name if case.holder else None,
        referred_to=case.referred_to.name if case.referred_to else None,
    )


class Signature(ResponseSchema):
    by: str
    at: datetime


class CaseOut(CaseSummary):
    project: str
    blind: bool
    """Whether the prediction and other people's points are withheld from the caller."""
    hindrance: str | None
    """Why the caller may not save or sign it, although it is open."""
    width: int
    height: int
    frames: int
    """How many can be stepped through: the file's own, or the phases of its cine."""
    position: int
    """Which of those is the case's, from 1."""
    phases: list[int]
    """A cine in order of time: its images' ids, or its frames in an enhanced file. Otherwise empty."""
    spacing_mm: Spacing | None
    pixel_aspect: float
    """A pixel's height over its width."""
    scale_warning: str | None
    """Where the spacing gives the anatomy a size that it cannot have: a sentence that says so."""
    length_caveat: Caveat | None
    """Why no length has a class."""
    takes_ruler: bool
    """Whether the spacing is unknown, doubtful or already a ruler's. A ruler may replace any other too."""
    release: int | None
    """The number of the release that predicted it."""
    bins: int | None
    signature: Signature | None
    """While it is signed."""
    last_signature: Signature | None
    """Also during an amendment. The route `findings` says what it signed."""
    can_cancel_amendment: bool
    saved_by: str | None
    """Who last saved its points."""
    protocol_version: int
    protocol: ProtocolOut | None
    """For a case that was signed under an earlier version than the project's: that version."""
    image_version: str
    """Changes whenever its pixels must be fetched again."""
    amendment: str | None
    """Why it was opened again after a signature."""
    interval_factors: IntervalFactors
    measurements: list[MeasuredOut]
    landmarks: list[LandmarkOut]
    """In the protocol's order. One that neither a model nor a person has placed is left out."""


def show_case(session: Session, actor: Actor, case: Case) -> CaseOut:
    """As this person may see it. A blind reader gets their own points and no others."""
    if blind := is_withheld(session, actor, case):
        shown = _laid_over(session, case, decisions=blind_draft(actor, case))
    elif (shown := show_whole_case(session, case)).landmarks:
        record_exposures(session, actor, [case.id])
    return shown.model_copy(update={"blind": blind, "hindrance": blocked_reason(session, actor, case)})


def show_case_without_points(session: Session, case: Case) -> CaseOut:
    return _laid_over(session, case, decisions={})


def show_whole_case(session: Session, case: Case) -> CaseOut:
    """With nothing withheld, so not for a route to answer with."""
    prediction = None if case.state is CaseState.LABELLED else case.prediction
    if case.state is CaseState.SIGNED and case.report:
        shown = _as_signed(session, case, case.report)
    else:
        own, imported = current_decisions(case), imported_decisions(case)
        disputes = disputed_opinions(case)
        beneath = {name: each for name, each in imported.items() if name not in own and name not in disputes}
        shown = _laid_over(session, case, beneath | own, prediction, disputes, beneath)
    findings = case.report.findings if case.report else None
    signature = findings and Signature(by=findings.signed_by, at=findings.signed_at)
    return shown.model_copy(
        update={
            "signature": signature if case.state is CaseState.SIGNED else None,
            "last_signature": signature,
            "can_cancel_amendment": case.why_amendment_stays is None,
            "saved_by": case.review.account.name if case.review else None,
        }
    )


def shown_file_checksum(case: Case) -> str:
    """The checksum of the file whose pixels a page shows: for a signed case, the one that was signed."""
    if case.state is CaseState.SIGNED and case.report:
        return case.report.findings.file_checksum
    return case.image.latest_file_checksum


def _as_signed(session: Session, case: Case, report: Report) -> CaseOut:
    findings, patient = report.findings, report.findings.patient
    decisions = {
        each.name: Decision(status=each.status, **dict(zip("xy", each.point or (), strict=False)))
        for each in findings.landmarks
    }
    own = case.signed_review.decisions if case.signed_review else {}
    imported = [name for name, each in decisions.items() if name not in own and each.status.is_human_point]
    shown = _laid_over(session, case, decisions, case.prediction, imported=imported, is_measured=False)
    is_latest = report.protocol_version == case.project.protocol_version
    return shown.model_copy(
        update={
            "patient_id": (patient and patient.id) or None,
            "patient_name": (patient and patient.name) or None,
            "study_date": (findings.study and findings.study.date) or None,
            **describe_scale(report.protocol, Scale.as_signed(report), shown.landmarks),
            "amendment": findings.amendment,
            "protocol_version": report.protocol_version,
            "protocol": None if is_latest else ProtocolOut.model_validate(report.protocol),
            "measurements": signed_measurements(report, case.prediction, shown.landmarks),
        }
    )


def _laid_over(
    session: Session,
    case: Case,
    decisions: Decisions,
    prediction: Prediction | None = None,
    disputes: dict[str, list[Opinion]] | None = None,
    imported: Collection[str] = (),
    is_measured: bool = True,
) -> CaseOut:
    protocol, image = case.project.protocol, case.image
    estimates = {estimate.name: estimate for estimate in prediction.estimates} if prediction else {}
    flags, disputes = case.flagged if prediction else {}, disputes or {}
    landmarks = [
        _landmark(
            name,
            estimates.get(name),
            decisions.get(name),
            flags.get(name),
            disputes.get(name),
            name in imported,
        )
        for name in protocol.names
        if name in estimates or name in decisions or name in disputes
    ]
    phases, scale = find_cine_phases(session, case), Scale.of(image)
    return CaseOut(
        **dict(summarise_case(case)),
        blind=False,
        hindrance=None,
        project=case.project.slug,
        width=image.width,
        height=image.height,
        frames=len(phases) or image.frames,
        position=list(phases.values()).index((image.id, case.frame)) + 1 if phases else case.frame,
        phases=list(phases),
        **describe_scale(protocol, scale, landmarks),
        release=prediction.release.number if prediction else None,
        bins=prediction.release.settings.bins if prediction else None,
        signature=None,
        last_signature=None,
        can_cancel_amendment=False,
        saved_by=None,
        protocol_version=case.project.protocol_version,
        protocol=None,
        image_version=shown_file_checksum(case)[:16],
        amendment=None if case.awaits_blind_reader else case.amendment,
        interval_factors=prediction.release.flag_calibration.interval_factors_for(protocol)
        if prediction
        else {},
        measurements=measure_case(protocol, scale, prediction, landmarks) if is_measured else [],
        landmarks=landmarks,
    )


def _landmark(
    name: str,
    estimate: Estimate | None,
    decision: Decision | None,
    flag: Flag | None,
    opinions: list[Opinion] | None,
    is_imported: bool,
) -> LandmarkOut:
    shown = decision or estimate or Decision(status=Status.UNCHECKED)
    said = dict(estimate) | {"predicted": PointOut(x=estimate.x, y=estimate.y)} if estimate else {}
    said |= {"flagged": True, **dict(flag)} if flag else {"flagged": False, "reason": None, "decides": []}
    if estimate and estimate.reason in OUTSIDE_CALIBRATION:
        said["typical_error_mm"] = None  # Predictions of release 0.1.0 hold one.
    if opinions:
        said |= {"flagged": True, "reason": "readers disagree", "opinions": opinions}
    status = decision.status if decision else Status.UNCHECKED
    return LandmarkOut.model_validate(
        said | {"name": name, "x": shown.x, "y": shown.y, "status": status, "imported": is_imported}
    )
