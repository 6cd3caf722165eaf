"""A case as routes show it: the prediction, with people's decisions laid over it."""

from sqlalchemy.orm import Session

from trigpoint_ml.labels.label import Status
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.blind.adjudication import opinions_in_dispute, standing_decisions
from trigpoint_server.blind.turns import draft_of, hindrance
from trigpoint_server.blind.withholding import is_withheld, record_sightings
from trigpoint_server.cases.measurements import measure_case
from trigpoint_server.cases.schemas import CaseOut, CaseSummary, LandmarkOut, Opinion, Point, Signature
from trigpoint_server.cases.states import CaseState
from trigpoint_server.cases.tables import Case, Prediction
from trigpoint_server.labels.human_points import imported_decisions
from trigpoint_server.reviews.decision import Decision, Decisions
from trigpoint_server.reviews.tables import Review
from trigpoint_server.studies.cines import phases_of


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


def show_case(session: Session, actor: Actor, case: Case) -> CaseOut:
    """As this person may see it. A blind reader gets their own points and no others."""
    if blind := is_withheld(session, actor, case):
        shown = _laid_over(session, case, decisions=draft_of(actor, case))
    elif (shown := whole_case(session, case)).landmarks:
        record_sightings(session, actor, [case.id])
    return shown.model_copy(update={"blind": blind, "hindrance": hindrance(session, actor, case)})


def without_points(session: Session, case: Case) -> CaseOut:
    return _laid_over(session, case, decisions={})


def whole_case(session: Session, case: Case) -> CaseOut:
    """With nothing withheld, so not for a route to answer with."""
    if case.state is CaseState.LABELLED:
        return _laid_over(session, case, imported_decisions(case))
    return _laid_over(
        session, case, standing_decisions(case), case.prediction, case.review, opinions_in_dispute(case)
    )


def _laid_over(
    session: Session,
    case: Case,
    decisions: Decisions,
    prediction: Prediction | None = None,
    review: Review | None = None,
    disputes: dict[str, list[Opinion]] | None = None,
) -> CaseOut:
    estimates = {estimate.name: estimate for estimate in prediction.estimates} if prediction else {}
    doubts, disputes = prediction.classes_in_doubt if prediction else {}, disputes or {}
    landmarks = [
        _landmark(name, estimates.get(name), decisions.get(name), doubts.get(name, []), disputes.get(name))
        for name in case.project.protocol.names
        if name in estimates or name in decisions or name in disputes
    ]
    phases = phases_of(session, case.image)
    return CaseOut(
        **dict(summarise_case(case)),
        blind=False,
        hindrance=None,
        project=case.project.slug,
        width=case.image.width,
        height=case.image.height,
        frames=len(phases) or case.image.frames,
        position=phases.index(case.image.id) + 1 if phases else case.frame,
        phases=phases,
        spacing_mm=case.image.spacing,
        takes_ruler=case.image.takes_ruler,
        release=prediction.release.number if prediction else None,
        bins=prediction.release.settings.bins if prediction else None,
        signature=Signature(by=review.account.name, at=review.created_at)
        if review and review.signed
        else None,
        amendment=review.amendment if review else None,
        interval_factors=prediction.release.interval_factors if prediction else {},
        measurements=measure_case(case, prediction, landmarks),
        landmarks=landmarks,
    )


def _landmark(
    name: str,
    estimate: Estimate | None,
    decision: Decision | None,
    decides: list[str],
    opinions: list[Opinion] | None,
) -> LandmarkOut:
    shown = decision or estimate or Decision(status=Status.UNCHECKED)
    said = dict(estimate) | {"predicted": Point(x=estimate.x, y=estimate.y)} if estimate else {}
    if decides:
        said |= {"flagged": True, "reason": said["reason"] or "class in doubt", "decides": decides}
    if opinions:
        said |= {"flagged": True, "reason": "readers disagree", "opinions": opinions}
    status = decision.status if decision else Status.UNCHECKED
    return LandmarkOut.model_validate(said | {"name": name, "x": shown.x, "y": shown.y, "status": status})
