"""Every change to a case: saving, signing, amending, predicting, correcting and importing.

No other module writes a case's state, revision, points or flags. A change that a reviewer would see
increments the revision, so a write that is based on an older revision gets a 409. `_change_case` does that
for one case, and `_update_cases` for many. Notes and the worklist's order leave the revision alone.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, select, update
from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.accounts.accounts import select_reviewers
from trigpoint_server.audit.events import record
from trigpoint_server.cases.adjudication import compare_opinions, current_decisions
from trigpoint_server.cases.assignment import end_lease, record_time_open
from trigpoint_server.cases.blind_reads import (
    blind_draft,
    blocked_reason,
    record_exposures,
    sample_for_blind_read,
    select_second_readers,
)
from trigpoint_server.cases.decisions import (
    LandmarkChanges,
    LandmarkIn,
    ReviewIn,
    SecondOpinionIn,
    apply_changes,
    require_checked,
    resolve_landmarks,
)
from trigpoint_server.cases.flags import flag_points
from trigpoint_server.cases.points import imported_decisions, landmark_distances, predicted_decisions
from trigpoint_server.cases.predictions import (
    PredictionInputs,
    needs_prediction,
    prediction_job,
    queue_prediction,
    queue_refresh,
)
from trigpoint_server.cases.reports import create_report, withdraw_reports
from trigpoint_server.cases.states import (
    TRANSITIONS,
    Transition,
    allows_transition,
    cancel_blocked_reason,
    require_transition,
    waiting_reason,
)
from trigpoint_server.cases.statistics import count_blind_read, count_prediction, count_signature
from trigpoint_server.cases.worklist import rank_case
from trigpoint_server.core.errors import ConflictError, RequestError
from trigpoint_server.core.permissions import WORKER, Actor
from trigpoint_server.core.store import Store
from trigpoint_server.jobs.queue import end_superseded_jobs, enqueue
from trigpoint_server.models.accounts import Account
from trigpoint_server.models.cases import UNFINISHED_CASE_STATES, Awaited, Case, CaseState, Prediction
from trigpoint_server.models.images import Image
from trigpoint_server.models.imports import ImportedLabels, RaterLabels
from trigpoint_server.models.jobs import UNFINISHED, Job
from trigpoint_server.models.reviews import BlindRead, Decision, Decisions, Note, NoteKind, Review
from trigpoint_server.projects import active_release, lock_project

_CASES_OF_IMAGES = select(Case).where(Case.image_id.in_(bindparam("images"))).order_by(Case.id)


def lock_case(session: Session, case: Case, revision: int | None = None) -> None:
    """Take the project's lock until the commit. Refuse if the case has changed since `revision`."""
    lock_project(session, case.project_id)
    if revision not in (None, case.revision):
        raise ConflictError(f"case {case.id} has changed: it is at revision {case.revision}, not {revision}")


@contextmanager
def _change_case(
    session: Session,
    actor: Actor,
    case: Case,
    action: str,
    transition: Transition | None = None,
    revision: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the details of the audit event. An error inside the block rolls the whole change back."""
    lock_case(session, case, revision)
    if transition:
        _apply_transition(case, transition)
    case.revision += 1
    details = {"revision": case.revision}
    yield details
    rank_case(case)
    record(session, actor, action, case, **details)


def _apply_transition(case: Case, transition: Transition) -> None:
    require_transition(case, transition)
    case.state, case.error = TRANSITIONS[transition][1], None
    if case.state not in UNFINISHED_CASE_STATES:
        case.leased_to = case.leased_until = case.referred_to = None


# Reviews and signatures


def save_review(session: Session, store: Store, actor: Actor, case: Case, request: ReviewIn) -> None:
    """Save a person's points as a draft, a second opinion or a signature."""
    if request.sign:
        store.verify(case.image.latest_file_checksum, "the image's file")
    lock_case(session, case, request.revision)
    require_transition(case, Transition.SAVE)
    if reason := blocked_reason(session, actor, case):
        raise ConflictError(reason)
    if request.blind not in (None, case.awaits_blind_reader):
        waits = "no longer waits" if request.blind else "now waits"
        raise ConflictError(f"case {case.id} {waits} for a blind read, so these points were not saved")

    changes = resolve_landmarks(case, request.landmarks)
    if not request.sign:
        _save_draft(session, actor, case, changes)
    elif case.awaits is Awaited.SECOND_OPINION:
        _give_second_opinion(session, actor, case, changes)
    else:
        sign_case(session, actor, case, changes)


def sign_case(session: Session, actor: Actor, case: Case, changes: LandmarkChanges) -> None:
    """Sign the case, which `save_review` has locked and found ready for this person.

    If the case was sampled for a blind read, the reader's own points are signed, and not the prediction.
    """
    with _change_case(session, actor, case, "case.signed", Transition.SAVE) as details:
        if case.awaits is Awaited.BLIND_READ:
            details["blind"] = True
            read = _add_blind_read(actor, case, changes, signed=True)
            read.distances = landmark_distances(case, predicted_decisions(case), read.decisions)
            count_blind_read(session, case, read)
            decisions, prediction = read.decisions, None
        else:
            details["landmarks"] = {name: change.status for name, change in changes.items()}
            prediction = case.prediction
            decisions = apply_changes(case, prediction, current_decisions(case), changes)
            require_checked(case, decisions, "signed")

        record_time_open(case)
        review = _add_review(actor, case, decisions, prediction, signed=True)
        case.awaits = None
        session.flush()
        if case.report is None:
            count_signature(session, case, review)
        # The report copies what the open case shows, so the state changes only after it is made.
        create_report(session, actor, case, review)
        _apply_transition(case, Transition.SIGN)
        case.amendment, case.must_be_signed_again = None, False


def _save_draft(session: Session, actor: Actor, case: Case, changes: LandmarkChanges) -> None:
    action = "case.saved_blind" if case.awaits_blind_reader else "case.saved"
    with _change_case(session, actor, case, action, Transition.SAVE) as details:
        if case.awaits_blind_reader:
            details["blind"] = True
            _add_blind_read(actor, case, changes, signed=False)
        else:
            details["landmarks"] = {name: change.status for name, change in changes.items()}
            decisions = apply_changes(case, case.prediction, current_decisions(case), changes)
            _add_review(actor, case, decisions, case.prediction)


def start_amendment(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    """Open a signed case again, and refer it to this person. Its signature holds until the next one."""
    with _change_case(session, actor, case, "case.amendment", Transition.AMEND, revision):
        case.amendment = reason
        case.referred_to = _find_reviewer(session, case, actor.account_id)
        _append_note(actor, case, NoteKind.AMENDMENT, text=reason)


def cancel_amendment(session: Session, actor: Actor, case: Case, revision: int) -> None:
    lock_case(session, case, revision)
    if reason := cancel_blocked_reason(case):
        raise ConflictError(reason)
    # The case returns to its last signature.
    with _change_case(session, actor, case, "case.amendment_cancelled", Transition.SIGN):
        signed = case.signed_review
        assert signed
        if case.review is not signed:
            _add_review(actor, case, signed.decisions, case.prediction)
        case.amendment = None
        _append_note(actor, case, NoteKind.AMENDMENT_CANCELLED)


def reject_case(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    with _change_case(session, actor, case, "case.rejection", Transition.REJECT, revision):
        _append_note(actor, case, NoteKind.REJECTION, text=reason)
        if case.report:
            case.must_be_signed_again = True
            withdraw_reports(session, actor, case, "The image was rejected.", is_misfiled=False)


def reopen_case(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    with _change_case(session, actor, case, "case.reopening", Transition.REOPEN, revision):
        _append_note(actor, case, NoteKind.REOPENING, text=reason)
        _close_if_fully_labelled(case)
        _predict_if_untouched(session, case)


def _add_review(
    actor: Actor, case: Case, decisions: Decisions, prediction: Prediction | None, signed: bool = False
) -> Review:
    """`prediction` is the one that the person saw."""
    review = Review(
        revision=case.revision,
        account_id=actor.account_id,
        prediction_id=prediction.id if prediction else None,
        decisions=decisions,
        signed=signed,
        amendment=case.amendment,
    )
    case.reviews.append(review)
    case.touched = True
    return review


def _find_reviewer(session: Session, case: Case, account_id: int | None) -> Account | None:
    return session.scalar(select_reviewers(case.project_id).where(Account.id == account_id))


# Blind reads and second opinions


def ask_for_second_opinion(session: Session, actor: Actor, case: Case, request: SecondOpinionIn) -> None:
    """Freeze the current points as this person's opinion, until a colleague has read the case blind."""
    action, colleague_id = "case.second_opinion_asked", request.colleague_id
    with _change_case(session, actor, case, action, Transition.SAVE, request.revision) as details:
        details["to_account"] = colleague_id
        if reason := waiting_reason(case):
            raise ConflictError(reason)
        if case.image.spacing is None:
            raise RequestError(
                "opinions are compared in mm, and the spacing is unknown; calibrate on a ruler first"
            )
        decisions = current_decisions(case)
        require_checked(case, decisions, "sent for a second opinion")
        colleague = session.scalar(select_second_readers(actor, case).where(Account.id == colleague_id))
        if colleague is None and colleague_id is not None:
            raise RequestError(f"account {colleague_id} has seen these points, or may not review here")
        _add_review(actor, case, decisions, case.prediction)
        record_exposures(session, actor, [case.id])
        _hand_over(actor, case, Awaited.SECOND_OPINION, colleague)
        _append_note(actor, case, NoteKind.SECOND_OPINION_ASKED, colleague=colleague)


def cancel_second_opinion(session: Session, actor: Actor, case: Case) -> None:
    with _change_case(session, actor, case, "case.second_opinion_withdrawn"):
        if case.awaits is not Awaited.SECOND_OPINION:
            raise ConflictError(f"case {case.id} waits for no second opinion")
        _hand_over(actor, case, None, None)
        _append_note(actor, case, NoteKind.SECOND_OPINION_WITHDRAWN)


def _give_second_opinion(session: Session, actor: Actor, case: Case, changes: LandmarkChanges) -> None:
    """If every point is within the tolerance, the case returns to the first reader to be signed."""
    with _change_case(session, actor, case, "case.second_opinion_given", Transition.SAVE) as details:
        details["blind"] = True
        read = _add_blind_read(actor, case, changes, signed=True)
        assert read.first_opinion
        read.distances, read.disputed = compare_opinions(case, read.first_opinion, read.decisions)
        if read.disputed:
            _hand_over(actor, case, Awaited.ADJUDICATION, None)
        else:
            _hand_over(actor, case, None, _find_reviewer(session, case, read.first_opinion.account_id))


def _add_blind_read(actor: Actor, case: Case, changes: LandmarkChanges, signed: bool) -> BlindRead:
    decisions = apply_changes(case, None, blind_draft(actor, case), changes)
    if signed:
        require_checked(case, decisions, "signed")
    read = BlindRead(
        project_id=case.project_id,
        account_id=actor.account_id,
        decisions=decisions,
        signed=signed,
        first_opinion=case.review if case.awaits is Awaited.SECOND_OPINION else None,
    )
    case.blind_saves.append(read)
    case.touched = True
    return read


def _hand_over(actor: Actor, case: Case, awaits: Awaited | None, to: Account | None) -> None:
    end_lease(actor, case)
    case.awaits, case.referred_to = awaits, to


# Predictions and flags


def store_prediction(
    session: Session, case: Case, inputs: PredictionInputs, estimates: Sequence[Estimate]
) -> None:
    """Store a prediction and flag its points.

    It is dropped if a person has started on the case, or if its inputs have changed: another job follows.
    """
    lock_case(session, case)
    release = active_release(session, case.project_id)
    if not (release and needs_prediction(case, release) and inputs == PredictionInputs.of(case, release)):
        return
    with _change_case(session, WORKER, case, "case.predicted", Transition.PREDICTED) as details:
        details["release"] = release.number
        is_first = not case.predictions
        case.predictions.append(Prediction(release=release, estimates=list(estimates)))
        case.flagged = flag_points(case)
        if is_first:
            if not case.imports and (chance := sample_for_blind_read(case)):
                case.awaits, case.blind_chance = Awaited.BLIND_READ, chance
            count_prediction(session, case, case.predictions[-1])


def update_flags(session: Session, case: Case) -> None:
    """Flag an untouched case under the project's current policy and protocol."""
    lock_case(session, case)
    if case.is_untouched and (flagged := flag_points(case)) != case.flagged:
        with _change_case(session, WORKER, case, "case.flagged"):
            case.flagged = flagged


def predict_again(session: Session, actor: Actor, case: Case) -> Job:
    with _change_case(session, actor, case, "case.prediction_asked", Transition.PREDICT):
        return enqueue(session, prediction_job(case))


def fail_prediction(session: Session, case: Case, error: str) -> None:
    lock_case(session, case)
    if allows_transition(case, Transition.FAIL):
        with _change_case(session, WORKER, case, "case.prediction_failed", Transition.FAIL):
            case.error = error


def fail_waiting_cases(session: Session, project_id: int, error: str) -> None:
    """Fail the cases that were waiting for a refresh job that has failed."""
    has_own_job = exists().where(Job.case_id == Case.id, Job.state.in_(UNFINISHED))
    waiting = (Case.state == CaseState.PREDICTING, ~has_own_job)
    _update_cases(session, project_id, *waiting, state=CaseState.FAILED, error=error)


def apply_new_release(session: Session, project_id: int) -> None:
    """Have untouched cases predicted again. Those that already have points stay open meanwhile."""
    unpredicted = (Case.state.in_((CaseState.OPEN, CaseState.FAILED)), ~Case.touched, ~Case.predictions.any())
    _update_cases(session, project_id, *unpredicted, state=CaseState.PREDICTING, error=None)
    queue_refresh(session, project_id)


def apply_new_protocol(session: Session, project_id: int) -> list[int]:
    """Return the ids of the changed cases. A signed case keeps the version that it was signed under."""
    changed = _update_cases(session, project_id, Case.state != CaseState.SIGNED)
    queue_refresh(session, project_id)
    return changed


def prioritise_cases(session: Session, project_id: int, case_ids: Sequence[int]) -> None:
    """Order the worklist of a project that has no release. No page changes, so no revision does."""
    lock_project(session, project_id)
    if active_release(session, project_id) is None:
        cases = update(Case).where(Case.project_id == project_id, Case.state == CaseState.OPEN)
        session.execute(cases.values(learning_value=0))
        for place, case_id in enumerate(case_ids):
            session.execute(cases.where(Case.id == case_id).values(learning_value=1 - place / len(case_ids)))


def _update_cases(session: Session, project_id: int, *conditions: Any, **values: Any) -> list[int]:
    """Change any number of cases in one statement. The caller audits the cause, and no rank changes."""
    lock_project(session, project_id)
    cases = update(Case).where(Case.project_id == project_id, *conditions)
    return sorted(session.scalars(cases.values(revision=Case.revision + 1, **values).returning(Case.id)))


def _predict_if_untouched(session: Session, case: Case) -> None:
    if case.is_untouched and active_release(session, case.project_id):
        _start_prediction(session, case)


def _start_prediction(session: Session, case: Case) -> None:
    _apply_transition(case, Transition.PREDICT)
    queue_prediction(session, case)


# Images


class ImageCorrection(NamedTuple):
    """What has changed in an image."""

    reason: str
    """A sentence for the case's history. It names no patient."""
    changes_findings: bool = False
    changes_prediction: bool = False
    changes_identity: bool = False
    """Whether results that were sent are filed under the wrong patient or study."""


def ensure_cases(session: Session, frames: Mapping[Image, Collection[int]]) -> dict[Image, list[Case]]:
    """Create a case for each of these frames that has none. Return all cases of the images."""
    cases: dict[Image, list[Case]] = {image: [] for image in frames}
    for case in session.scalars(_CASES_OF_IMAGES, {"images": [image.id for image in cases]}):
        cases[case.image].append(case)
    new = [
        Case(project_id=image.project_id, image=image, frame=frame, state=CaseState.OPEN)
        for image, wanted in frames.items()
        for frame in sorted(set(wanted) - {case.frame for case in cases[image]})
    ]
    session.add_all(new)
    session.flush()
    has_release = new and active_release(session, new[0].project_id)
    for case in new:
        cases[case.image].append(case)
        if has_release:
            _start_prediction(session, case)
    return cases


def apply_image_correction(session: Session, actor: Actor, image: Image, correction: ImageCorrection) -> None:
    """Update the image's cases. A signature never changes: if it no longer holds, an amendment opens."""
    for case in session.scalars(_CASES_OF_IMAGES, {"images": [image.id]}).all():
        is_signed = case.state is CaseState.SIGNED
        if is_signed and not correction.changes_findings:
            continue
        with _change_case(session, actor, case, "case.corrected", Transition.AMEND if is_signed else None):
            _append_note(actor, case, NoteKind.CORRECTION, text=correction.reason)
            if case.report and correction.changes_findings:
                case.amendment = " ".join(dict.fromkeys(filter(None, (case.amendment, correction.reason))))
                case.must_be_signed_again = True
                if correction.changes_identity:
                    withdraw_reports(session, actor, case, correction.reason, is_misfiled=True)
            if correction.changes_prediction:
                _predict_if_untouched(session, case)


def redact_case(session: Session, case: Case, redact: Callable[[str], str]) -> None:
    """Remove an erased patient's name from a case that is kept. If its signature was erased, reopen it."""
    lock_case(session, case)
    signed, report = case.signed_review, case.report
    has_lost_signature = signed is not None and (report is None or report.revision < signed.revision)
    reopens = has_lost_signature and case.state is CaseState.SIGNED
    with _change_case(session, WORKER, case, "case.name_erased", Transition.AMEND if reopens else None):
        if reopens:
            case.amendment = "The patient was corrected."
        case.amendment = case.amendment and redact(case.amendment)
        case.must_be_signed_again |= has_lost_signature


def move_to_image(session: Session, actor: Actor, case: Case, image: Image) -> None:
    """Move an untouched case of a cine to an earlier phase that has just arrived."""
    with _change_case(session, actor, case, "case.moved_to_first_phase") as details:
        details |= {"before": case.image_id, "after": image.id}
        case.image, case.flagged = image, {}
        # Its predictions, stored or running, are of other pixels.
        for prediction in case.predictions:
            session.delete(prediction)
        end_superseded_jobs(session, Job.case_id == case.id)
        session.expire(case, ["predictions"])
        _predict_if_untouched(session, case)


# Imported labels


def add_labels(
    session: Session, actor: Actor, case: Case, import_id: int, raters: Sequence[RaterLabels]
) -> None:
    """Add each rater's new points. A signed case takes them too, and its findings do not change."""
    with _change_case(session, actor, case, "labels.imported") as details:
        case.imports += [ImportedLabels(import_id=import_id, **dict(each)) for each in raters]
        count = sum(len(each.decisions) for each in raters)
        details |= {"import": import_id, "landmarks": count}
        _append_note(actor, case, NoteKind.IMPORT, text=f"{count} {'point' if count == 1 else 'points'}")
        record_exposures(session, actor, [case.id])
        _close_if_fully_labelled(case)
        if case.state is CaseState.OPEN and not case.predictions:
            _predict_if_untouched(session, case)


def remove_labels(session: Session, actor: Actor, case: Case, import_id: int) -> None:
    """Undo one import's points. A case that is incomplete without them returns to the worklist."""
    with _change_case(session, actor, case, "labels.removed") as details:
        details["import"] = import_id
        for labels in case.imports:
            labels.is_undone = labels.import_id == import_id
        session.flush()
        session.expire(case, ["imports"])
        _append_note(actor, case, NoteKind.IMPORT_UNDONE)
        if case.state is CaseState.LABELLED:
            _apply_transition(case, Transition.UNLABEL)
            _close_if_fully_labelled(case)
            _predict_if_untouched(session, case)


def _close_if_fully_labelled(case: Case) -> None:
    if case.is_untouched and imported_decisions(case).keys() >= set(case.project.protocol.names):
        _apply_transition(case, Transition.LABEL)
        case.awaits = None


# Notes, skips and referrals. They change no points, so they leave the revision alone.


def add_note(session: Session, actor: Actor, case: Case, kind: NoteKind, **content: Any) -> None:
    lock_case(session, case)
    _append_note(actor, case, kind, **content)
    details = {"to_account": content["colleague"].id} if "colleague" in content else {}
    record(session, actor, f"case.{kind}", case, **details)


def skip_case(session: Session, actor: Actor, case: Case) -> None:
    add_note(session, actor, case, NoteKind.SKIP)
    end_lease(actor, case)


def refer_case(session: Session, actor: Actor, case: Case, colleague_id: int, text: str) -> None:
    lock_case(session, case)
    if case.state not in UNFINISHED_CASE_STATES:
        raise ConflictError(f"case {case.id} is {case.state}, and so cannot be referred")
    colleague = _find_reviewer(session, case, colleague_id)
    if colleague is None:
        raise RequestError(f"account {colleague_id} is not a person who may review in this project")
    if case.awaits and blocked_reason(session, colleague.actor, case):
        raise RequestError(
            f"{colleague.name} knows this case's points, and it waits for somebody who does not"
        )
    _hand_over(actor, case, case.awaits, colleague)
    add_note(session, actor, case, NoteKind.REFERRAL, text=text, colleague=colleague)


def set_points_aside(session: Session, actor: Actor, case: Case, landmarks: list[LandmarkIn]) -> None:
    """Keep, as a note, the points that lost an edit conflict."""
    changes = resolve_landmarks(case, landmarks)
    decisions = {name: Decision(status=each.status, x=each.x, y=each.y) for name, each in changes.items()}
    add_note(session, actor, case, NoteKind.SET_ASIDE, decisions=decisions)


def _append_note(actor: Actor, case: Case, kind: NoteKind, **content: Any) -> None:
    case.notes.append(Note(account_id=actor.account_id, kind=kind, **content))
