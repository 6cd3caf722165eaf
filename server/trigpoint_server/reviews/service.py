import math

from sqlalchemy.orm import Session

from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.names import unknown_landmark
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.tables import Account
from trigpoint_server.audit.service import record
from trigpoint_server.cases.service import lock_at_revision
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.refusals import RefusalError
from trigpoint_server.results.signing import report_signature
from trigpoint_server.reviews.decision import Decision, Decisions
from trigpoint_server.reviews.schemas import LandmarkIn, ReviewIn
from trigpoint_server.reviews.tables import Review

# A client may round the point that it confirms.
_ROUNDING_PIXELS = 1.0


def save_review(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    lock_at_revision(session, case, saved.revision)
    case.undergo(Change.SIGN if saved.sign else Change.SAVE)

    estimates = {estimate.name: estimate for estimate in case.prediction.estimates} if case.prediction else {}
    decisions = dict(case.review.decisions) if case.review else {}
    changes = by_name(case, saved.landmarks)
    for name, change in changes.items():
        decisions.pop(name, None)
        if change.status is not Status.UNCHECKED:
            decisions[name] = _decide(case, change, estimates.get(name))
    if saved.sign:
        _require_flags_checked(case, estimates, decisions)

    _append(actor, case, decisions, saved.sign, case.review.amendment if case.review else None)
    statuses = {name: change.status for name, change in changes.items()}
    record(
        session,
        actor,
        "case.signed" if saved.sign else "case.saved",
        case,
        revision=case.revision,
        landmarks=statuses,
    )
    if saved.sign:
        report_signature(session, case)


def amend(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    """The signed review stays as it is. The case waits for this person until it is signed again."""
    lock_at_revision(session, case, revision)
    case.undergo(Change.AMEND)
    assert case.review
    _append(actor, case, case.review.decisions, signed=False, amendment=reason)
    case.referred_to = session.scalar(reviewers_of(case.project_id).where(Account.id == actor.account_id))
    record(session, actor, "case.amendment", case, revision=case.revision)


def _append(actor: Actor, case: Case, decisions: Decisions, signed: bool, amendment: str | None) -> None:
    case.revision += 1
    case.touched = True
    case.reviews.append(
        Review(
            revision=case.revision,
            account_id=actor.account_id,
            prediction_id=case.prediction.id if case.prediction else None,
            decisions=decisions,
            signed=signed,
            amendment=amendment,
        )
    )


def by_name(case: Case, landmarks: list[LandmarkIn]) -> dict[str, LandmarkIn]:
    protocol = case.project.protocol
    changes: dict[str, LandmarkIn] = {}
    for landmark in landmarks:
        name = protocol.find(landmark.name)
        if name is None:
            raise RefusalError(unknown_landmark(landmark.name, protocol.names))
        if name in changes:
            raise RefusalError(f"{name} is given twice")
        changes[name] = landmark
    return changes


def _decide(case: Case, change: LandmarkIn, estimate: Estimate | None) -> Decision:
    name, x, y = change.name, change.x, change.y
    if change.status is Status.NOT_VISIBLE:
        return Decision(status=change.status)

    if change.status is Status.CONFIRMED:
        if estimate is None:
            raise RefusalError(f"{name} has no prediction to confirm; place it with the status moved")
        if x is not None and y is not None and math.dist((x, y), (estimate.x, estimate.y)) > _ROUNDING_PIXELS:
            raise RefusalError(f"{name} is confirmed away from the model's point; give it the status moved")
        return Decision(status=change.status, x=estimate.x, y=estimate.y)

    if x is None or y is None:
        raise RefusalError(f"{name} is moved, so it needs x and y")
    if not case.image.header.contains(x, y):
        size = f"{case.image.width} pixels wide and {case.image.height} high"
        raise RefusalError(f"{name} at ({x:g}, {y:g}) is outside the image, which is {size}")
    return Decision(status=change.status, x=x, y=y)


def _require_flags_checked(case: Case, estimates: dict[str, Estimate], decisions: Decisions) -> None:
    """A landmark that no model has placed needs a person as much as a flagged one does."""
    flagged = case.prediction.flagged if case.prediction else set()
    waiting = [
        name
        for name in case.project.protocol.names
        if name not in decisions and (name not in estimates or name in flagged)
    ]
    if waiting:
        raise RefusalError(f"the case cannot be signed while these are unchecked: {', '.join(waiting)}")
