"""Every change to a case. No other module writes a case's state, revision, points or flags.

Each change goes through `_changing`, which locks, checks, raises the revision, ranks and audits. So what a
case's page shows changes only with its revision, and a write that was decided on an older page gets a 409.
Comments, skips, referrals and leases only say who is dealing with a case, and leave the revision alone.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, select, update
from sqlalchemy.orm import Session

from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.accounts.accounts import select_reviewers
from trigpoint_server.audit.events import record
from trigpoint_server.cases.adjudication import compare_opinions, current_decisions, disputed_opinions
from trigpoint_server.cases.assignment import add_lease_time, end_lease
from trigpoint_server.cases.blind_reads import (
    blind_draft,
    blocked_reason,
    record_exposures,
    sample_for_blind_read,
    select_second_readers,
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
from trigpoint_server.cases.reviews import (
    LandmarkIn,
    ReviewIn,
    SecondOpinionIn,
    apply_changes,
    require_checked,
    resolve_landmarks,
)
from trigpoint_server.cases.signatures import create_report, withdraw_reports
from trigpoint_server.cases.states import TRANSITIONS, Transition, allows_transition, require_transition
from trigpoint_server.cases.statistics import count_blind_read, count_prediction, count_signature
from trigpoint_server.cases.worklist import rank_case
from trigpoint_server.core.errors import ConflictError, RequestError
from trigpoint_server.core.permissions import WORKER, Actor
from trigpoint_server.jobs.queue import end_superseded_jobs, enqueue
from trigpoint_server.models import jobs
from trigpoint_server.models.accounts import Account
from trigpoint_server.models.cases import UNFINISHED_CASE_STATES, Awaited, Case, CaseState, Prediction
from trigpoint_server.models.images import Image
from trigpoint_server.models.imports import ImportedLabels, RaterLabels
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.reviews import BlindRead, Decision, Decisions, Note, NoteKind, Review
from trigpoint_server.projects import active_release, lock_project

_OF_IMAGES = select(Case).where(Case.image_id.in_(bindparam("images"))).order_by(Case.id)


@contextmanager
def _changing(
    session: Session,
    actor: Actor,
    case: Case,
    action: str,
    change: Transition | None,
    seen: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields the details of the audit event. `seen` is the revision that the person had before them.

    A refusal inside the block ends the transaction, and so takes the whole change back.
    """
    lock_case(session, case, seen)
    if change:
        _move(case, change)
    case.revision += 1
    details = {"revision": case.revision}
    yield details
    rank_case(case)
    record(session, actor, action, case, **details)


def lock_case(session: Session, case: Case, seen: int | None = None) -> None:
    """Until the commit nobody else changes the case. Refuses a change decided on an older revision."""
    lock_project(session, case.project_id)
    if seen not in (None, case.revision):
        raise ConflictError(f"case {case.id} has changed: it is at revision {case.revision}, not {seen}")


def _move(case: Case, change: Transition) -> None:
    require_transition(case, change)
    case.state, case.error = TRANSITIONS[change][1], None
    if case.state not in UNFINISHED_CASE_STATES:
        case.leased_to = case.leased_until = case.referred_to = None


def _note(actor: Actor, case: Case, kind: NoteKind, **content: Any) -> None:
    case.notes.append(Note(account_id=actor.account_id, kind=kind, **content))


def _reviewer(session: Session, case: Case, account_id: int | None) -> Account | None:
    return session.scalar(select_reviewers(case.project_id).where(Account.id == account_id))


# Images


class ImageCorrection(NamedTuple):
    """What has changed in an image."""

    reason: str
    """For the case's history. It names no patient."""
    changes_findings: bool = False
    changes_prediction: bool = False
    changes_identity: bool = False
    """Results that were sent are filed under the wrong patient or study."""


def ensure_cases(session: Session, wanted: Mapping[Image, Collection[int]]) -> dict[Image, list[Case]]:
    """The cases of one project's images, with one more for each wanted frame that has none."""
    cases: dict[Image, list[Case]] = {image: [] for image in wanted}
    for case in session.scalars(_OF_IMAGES, {"images": [image.id for image in cases]}):
        cases[case.image].append(case)
    new = []
    for image, frames in wanted.items():
        for frame in sorted(set(frames) - {case.frame for case in cases[image]}):
            case = Case(project_id=image.project_id, image=image, frame=frame, state=CaseState.OPEN)
            session.add(case)
            cases[image].append(case)
            new.append(case)
    session.flush()
    if new and active_release(session, new[0].project_id):
        for case in new:
            _ask_for_prediction(session, case)
    return cases


def apply_image_correction(session: Session, actor: Actor, image: Image, correction: ImageCorrection) -> None:
    """A signature stays as it is. Where it no longer holds, an amendment opens that says why."""
    for case in session.scalars(_OF_IMAGES, {"images": [image.id]}).all():
        is_signed = case.state is CaseState.SIGNED
        if is_signed and not correction.changes_findings:
            continue
        with _changing(session, actor, case, "case.corrected", Transition.AMEND if is_signed else None):
            _note(actor, case, NoteKind.CORRECTION, text=correction.reason)
            if case.report and correction.changes_findings:
                case.amendment = " ".join(dict.fromkeys(filter(None, (case.amendment, correction.reason))))
                case.must_be_signed_again = True
                if correction.changes_identity:
                    withdraw_reports(session, actor, case, correction.reason, is_misfiled=True)
            if correction.changes_prediction:
                _predict_if_untouched(session, case)


def redact_case(session: Session, case: Case, without_name: Callable[[str], str]) -> None:
    """For a case that stays, where an erased patient was named in it, or in a report of it that is gone."""
    lock_case(session, case)
    signed, report = case.signed_review, case.report
    has_lost_signature = signed is not None and (report is None or report.revision < signed.revision)
    reopens = has_lost_signature and case.state is CaseState.SIGNED
    with _changing(session, WORKER, case, "case.name_erased", Transition.AMEND if reopens else None):
        if reopens:
            case.amendment = "The patient was corrected."
        case.amendment = case.amendment and without_name(case.amendment)
        case.must_be_signed_again |= has_lost_signature


def move_to_image(session: Session, actor: Actor, case: Case, image: Image) -> None:
    """For an untouched case of a cine, once an earlier phase has come."""
    with _changing(session, actor, case, "case.moved_to_first_phase", None) as details:
        details |= {"before": case.image_id, "after": image.id}
        case.image, case.flagged = image, {}
        # What the model said, or is about to say, is of other pixels.
        for prediction in case.predictions:
            session.delete(prediction)
        end_superseded_jobs(session, Job.case_id == case.id)
        session.expire(case, ["predictions"])
        _predict_if_untouched(session, case)


# Predictions and flags


def store_prediction(
    session: Session, case: Case, inputs: PredictionInputs, estimates: Sequence[Estimate]
) -> None:
    """Dropped if overtaken: by a person, or by a new release or a correction, which has its own job."""
    lock_case(session, case)
    release = active_release(session, case.project_id)
    if not (release and needs_prediction(case, release) and inputs == PredictionInputs.of(case, release)):
        return
    with _changing(session, WORKER, case, "case.predicted", Transition.PREDICTED) as details:
        details["release"] = release.number
        is_first = not case.predictions
        case.predictions.append(Prediction(release=release, estimates=list(estimates)))
        case.flagged = flag_points(case)
        if is_first:
            if not case.imports and (chance := sample_for_blind_read(case)):
                case.awaits, case.blind_chance = Awaited.BLIND_READ, chance
            count_prediction(session, case, release, case.predictions[-1])


def update_flags(session: Session, case: Case) -> None:
    """Under the project's present policy and protocol. A case that a person has begun keeps its flags."""
    lock_case(session, case)
    if case.is_untouched and (flagged := flag_points(case)) != case.flagged:
        with _changing(session, WORKER, case, "case.flagged", None):
            case.flagged = flagged


def predict_again(session: Session, actor: Actor, case: Case) -> Job:
    with _changing(session, actor, case, "case.prediction_asked", Transition.PREDICT):
        return enqueue(session, prediction_job(case))


def fail_prediction(session: Session, case: Case, error: str) -> None:
    lock_case(session, case)
    if allows_transition(case, Transition.FAIL):
        with _changing(session, WORKER, case, "case.prediction_failed", Transition.FAIL):
            case.error = error


def fail_waiting_cases(session: Session, project_id: int, error: str) -> None:
    """Fails the cases that were waiting for a refresh, which has failed."""
    has_own_job = exists().where(Job.case_id == Case.id, Job.state.in_(jobs.UNFINISHED))
    waiting = (Case.state == CaseState.PREDICTING, ~has_own_job)
    _change_all(session, project_id, *waiting, state=CaseState.FAILED, error=error)


def apply_new_release(session: Session, project_id: int) -> None:
    """Cases that have points stay open until their turn comes. Those that have none wait for them."""
    unpredicted = (Case.state.in_((CaseState.OPEN, CaseState.FAILED)), ~Case.touched, ~Case.predictions.any())
    _change_all(session, project_id, *unpredicted, state=CaseState.PREDICTING, error=None)
    queue_refresh(session, project_id)


def apply_new_protocol(session: Session, project_id: int) -> list[int]:
    """The cases that it changed. A signed case keeps the version that it was signed under."""
    changed = _change_all(session, project_id, Case.state != CaseState.SIGNED)
    queue_refresh(session, project_id)
    return changed


def prioritise_cases(session: Session, project_id: int, case_ids: Sequence[int]) -> None:
    """Orders the worklist of a project with no model. No page of a case changes, and so no revision."""
    lock_project(session, project_id)
    if active_release(session, project_id) is None:
        cases = update(Case).where(Case.project_id == project_id, Case.state == CaseState.OPEN)
        session.execute(cases.values(learning_value=0))
        for place, case_id in enumerate(case_ids):
            session.execute(cases.where(Case.id == case_id).values(learning_value=1 - place / len(case_ids)))


def _change_all(session: Session, project_id: int, *which: Any, **values: Any) -> list[int]:
    """One statement however many cases there are. The caller audits the cause, and no rank changes."""
    lock_project(session, project_id)
    cases = update(Case).where(Case.project_id == project_id, *which)
    return sorted(session.scalars(cases.values(revision=Case.revision + 1, **values).returning(Case.id)))


def _predict_if_untouched(session: Session, case: Case) -> None:
    if case.is_untouched and active_release(session, case.project_id):
        _ask_for_prediction(session, case)


def _ask_for_prediction(session: Session, case: Case) -> None:
    _move(case, Transition.PREDICT)
    queue_prediction(session, case)


# Imported labels


def add_labels(
    session: Session, actor: Actor, case: Case, import_id: int, raters: Sequence[RaterLabels]
) -> None:
    """Each rater's new points. A signed case takes them too, and its findings stay as they are."""
    with _changing(session, actor, case, "labels.imported", None) as details:
        case.imports += [ImportedLabels(import_id=import_id, **dict(each)) for each in raters]
        count = sum(len(each.decisions) for each in raters)
        details |= {"import": import_id, "landmarks": count}
        _note(actor, case, NoteKind.IMPORT, text=f"{count} {'point' if count == 1 else 'points'}")
        record_exposures(session, actor, [case.id])
        if _is_labelled_whole(case):
            _move(case, Transition.LABEL)
            case.awaits = None
        elif case.state is CaseState.OPEN and not case.predictions:
            _predict_if_untouched(session, case)


def remove_labels(session: Session, actor: Actor, case: Case, import_id: int) -> None:
    """A case that only this import made whole goes back to the worklist. Findings stay as they are."""
    with _changing(session, actor, case, "labels.removed", None) as details:
        details["import"] = import_id
        for labels in case.imports:
            labels.is_undone = labels.import_id == import_id
        session.flush()
        session.expire(case, ["imports"])
        _note(actor, case, NoteKind.IMPORT_UNDONE)
        if case.state is CaseState.LABELLED:
            _move(case, Transition.UNLABEL)
            if _is_labelled_whole(case):
                _move(case, Transition.LABEL)
            _predict_if_untouched(session, case)


def _is_labelled_whole(case: Case) -> bool:
    return case.is_untouched and imported_decisions(case).keys() >= set(case.project.protocol.names)


# Reviews and signatures


def save_review(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    lock_case(session, case, saved.revision)
    require_transition(case, Transition.SAVE)
    if reason := blocked_reason(session, actor, case):
        raise ConflictError(reason)
    if saved.blind not in (None, case.awaits_blind_reader):
        now_wants = "no longer waits" if saved.blind else "now waits"
        raise ConflictError(f"case {case.id} {now_wants} for a blind read, so these points were not saved")

    if not case.awaits_blind_reader:
        _save_with_points_in_view(session, actor, case, saved)
    elif not saved.sign:
        with _changing(session, actor, case, "case.saved_blind", Transition.SAVE, saved.revision) as details:
            details["blind"] = True
            _add_blind_read(actor, case, saved)
    elif case.awaits is Awaited.SECOND_OPINION:
        _give_second_opinion(session, actor, case, saved)
    else:
        _sign_blind_read(session, actor, case, saved)


def start_amendment(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    """The signature stands until the next one. Meanwhile the case waits for this person."""
    with _changing(session, actor, case, "case.amendment", Transition.AMEND, revision):
        case.amendment = reason
        case.referred_to = _reviewer(session, case, actor.account_id)
        _note(actor, case, NoteKind.AMENDMENT, text=reason)


def cancel_amendment(session: Session, actor: Actor, case: Case, revision: int) -> None:
    lock_case(session, case, revision)
    if reason := case.why_amendment_stays:
        raise ConflictError(reason)
    with _changing(session, actor, case, "case.amendment_cancelled", Transition.SIGN):
        signed = case.signed_review
        assert signed
        if case.review is not signed:
            _add_review(actor, case, signed.decisions, case.prediction)
        case.amendment = None
        _note(actor, case, NoteKind.AMENDMENT_CANCELLED)


def reject_case(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    with _changing(session, actor, case, "case.rejection", Transition.REJECT, revision):
        _note(actor, case, NoteKind.REJECTION, text=reason)
        if case.report:
            case.must_be_signed_again = True
            withdraw_reports(session, actor, case, "The image was rejected.", is_misfiled=False)


def reopen_case(session: Session, actor: Actor, case: Case, revision: int, reason: str) -> None:
    with _changing(session, actor, case, "case.reopening", Transition.REOPEN, revision):
        _note(actor, case, NoteKind.REOPENING, text=reason)
        if _is_labelled_whole(case):
            _move(case, Transition.LABEL)
            case.awaits = None
        _predict_if_untouched(session, case)


def _save_with_points_in_view(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    changes = resolve_landmarks(case, saved.landmarks)
    decisions = apply_changes(case, case.prediction, current_decisions(case), changes)
    action = "case.signed" if saved.sign else "case.saved"
    with _changing(session, actor, case, action, Transition.SAVE) as details:
        details["landmarks"] = {name: change.status for name, change in changes.items()}
        if saved.sign:
            require_checked(case, decisions, "signed", disputed_opinions(case))
            _sign(session, actor, case, decisions, case.prediction)
        else:
            _add_review(actor, case, decisions, case.prediction)


def _add_review(
    actor: Actor, case: Case, decisions: Decisions, in_view: Prediction | None, signed: bool = False
) -> Review:
    review = Review(
        revision=case.revision,
        account_id=actor.account_id,
        prediction_id=in_view.id if in_view else None,
        decisions=decisions,
        signed=signed,
        amendment=case.amendment,
    )
    case.reviews.append(review)
    case.touched = True
    return review


def _sign(
    session: Session, actor: Actor, case: Case, decisions: Decisions, in_view: Prediction | None
) -> None:
    add_lease_time(case)
    review = _add_review(actor, case, decisions, in_view, signed=True)
    case.awaits = None
    session.flush()
    if case.report is None:
        count_signature(session, case, review)
    # While the case is open, since a signed one shows only what this makes.
    create_report(session, actor, case, review)
    _move(case, Transition.SIGN)
    case.amendment, case.must_be_signed_again = None, False


# Blind reads and second opinions


def ask_for_second_opinion(session: Session, actor: Actor, case: Case, asked: SecondOpinionIn) -> None:
    """The points as they stand are this person's opinion, and stay so until the second is given."""
    with _changing(
        session, actor, case, "case.second_opinion_asked", Transition.SAVE, asked.revision
    ) as details:
        details["to_account"] = asked.colleague_id
        if case.awaits:
            raise ConflictError(f"case {case.id} still waits for its {case.awaits.replace('_', ' ')}")
        if case.image.spacing is None:
            raise RequestError(
                "opinions are compared in mm, and the spacing is unknown; calibrate on a ruler first"
            )
        decisions = current_decisions(case)
        require_checked(case, decisions, "sent for a second opinion")
        colleague = None
        if asked.colleague_id is not None:
            colleague = session.scalar(
                select_second_readers(actor, case).where(Account.id == asked.colleague_id)
            )
            if colleague is None:
                raise RequestError(
                    f"account {asked.colleague_id} has seen these points, or may not review here"
                )
        _add_review(actor, case, decisions, case.prediction)
        record_exposures(session, actor, [case.id])
        _pass_on(actor, case, Awaited.SECOND_OPINION, colleague)
        _note(actor, case, NoteKind.SECOND_OPINION_ASKED, colleague=colleague)


def cancel_second_opinion(session: Session, actor: Actor, case: Case) -> None:
    with _changing(session, actor, case, "case.second_opinion_withdrawn", None):
        if case.awaits is not Awaited.SECOND_OPINION:
            raise ConflictError(f"case {case.id} waits for no second opinion")
        _pass_on(actor, case, None, None)
        _note(actor, case, NoteKind.SECOND_OPINION_WITHDRAWN)


def _give_second_opinion(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    """Within the tolerance throughout, the case returns to the first reader to be signed."""
    with _changing(session, actor, case, "case.second_opinion_given", Transition.SAVE) as details:
        details["blind"] = True
        read = _add_blind_read(actor, case, saved)
        assert read.first_opinion
        read.distances, read.disputed = compare_opinions(case, read.first_opinion, read.decisions)
        if read.disputed:
            _pass_on(actor, case, Awaited.ADJUDICATION, None)
        else:
            _pass_on(actor, case, None, _reviewer(session, case, read.first_opinion.account_id))


def _sign_blind_read(session: Session, actor: Actor, case: Case, saved: ReviewIn) -> None:
    """The read of a drawn case is a whole tracing by a person, so its signature signs the case."""
    with _changing(session, actor, case, "case.signed", Transition.SAVE) as details:
        details["blind"] = True
        read = _add_blind_read(actor, case, saved)
        read.distances = landmark_distances(case, predicted_decisions(case), read.decisions)
        count_blind_read(session, case, read)
        _sign(session, actor, case, read.decisions, in_view=None)


def _add_blind_read(actor: Actor, case: Case, saved: ReviewIn) -> BlindRead:
    decisions = apply_changes(case, None, blind_draft(actor, case), resolve_landmarks(case, saved.landmarks))
    if saved.sign:
        require_checked(case, decisions, "signed", is_blind=True)
    read = BlindRead(
        project_id=case.project_id,
        account_id=actor.account_id,
        decisions=decisions,
        signed=saved.sign,
        first_opinion=case.review if case.awaits is Awaited.SECOND_OPINION else None,
    )
    case.blind_saves.append(read)
    case.touched = True
    return read


def _pass_on(actor: Actor, case: Case, awaits: Awaited | None, to: Account | None) -> None:
    end_lease(actor, case)
    case.awaits, case.referred_to = awaits, to


# Notes, which leave the revision alone


def add_note(session: Session, actor: Actor, case: Case, kind: NoteKind, **content: Any) -> None:
    lock_case(session, case)
    _note(actor, case, kind, **content)
    to = {"to_account": content["colleague"].id} if "colleague" in content else {}
    record(session, actor, f"case.{kind}", case, **to)


def skip_case(session: Session, actor: Actor, case: Case) -> None:
    add_note(session, actor, case, NoteKind.SKIP)
    end_lease(actor, case)


def refer_case(session: Session, actor: Actor, case: Case, colleague_id: int, text: str) -> None:
    lock_case(session, case)
    if case.state not in UNFINISHED_CASE_STATES:
        raise ConflictError(f"case {case.id} is {case.state}, and so cannot be referred")
    colleague = _reviewer(session, case, colleague_id)
    if colleague is None:
        raise RequestError(f"account {colleague_id} is not a person who may review in this project")
    if case.awaits and blocked_reason(session, colleague.actor, case):
        raise RequestError(
            f"{colleague.name} knows this case's points, and it waits for somebody who does not"
        )
    _pass_on(actor, case, case.awaits, colleague)
    add_note(session, actor, case, NoteKind.REFERRAL, text=text, colleague=colleague)


def set_points_aside(session: Session, actor: Actor, case: Case, landmarks: list[LandmarkIn]) -> None:
    decisions = {
        name: Decision(status=each.status, x=each.x, y=each.y)
        for name, each in resolve_landmarks(case, landmarks).items()
    }
    add_note(session, actor, case, NoteKind.SET_ASIDE, decisions=decisions)
