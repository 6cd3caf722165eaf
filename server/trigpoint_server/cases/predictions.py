"""Asking for predictions and taking them in, without ever replacing what a person did."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.protocols.intervals import classes_in_doubt
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.blind.sampling import draw_lot
from trigpoint_server.cases.ranking import rank
from trigpoint_server.cases.states import TRANSITIONS, Change
from trigpoint_server.cases.tables import Case, Prediction
from trigpoint_server.flags.flagging import Flagging
from trigpoint_server.jobs.service import enqueue
from trigpoint_server.jobs.tables import Job, JobKind
from trigpoint_server.monitoring.counting import count_prediction
from trigpoint_server.projects.service import lock_project
from trigpoint_server.releases.active import active_release


def ask_for_prediction(session: Session, case: Case) -> Job:
    case.undergo(Change.PREDICT)
    return enqueue(session, Job(project_id=case.project_id, kind=JobKind.PREDICT, case_id=case.id))


def predict_untouched(session: Session, project_id: int, *only: ColumnElement[bool]) -> None:
    if active_release(session, project_id) is None:
        return
    unfinished = Case.state.in_(TRANSITIONS[Change.PREDICT][0])
    cases = select(Case).where(Case.project_id == project_id, unfinished, ~Case.touched, *only)
    for case in session.scalars(cases.order_by(Case.risk.desc(), Case.id)).all():
        ask_for_prediction(session, case)


def store_prediction(
    session: Session,
    case_id: int,
    release_id: int,
    spacing: Spacing | None,
    flagging: Flagging,
    estimates: Sequence[Estimate],
) -> None:
    """Dropped if overtaken: by a person, or by a new release, spacing or policy, which has its own job."""
    case = _locked(session, case_id)
    release = active_release(session, case.project_id)
    if not (
        case.allows(Change.PREDICTED)
        and release
        and release.id == release_id
        and case.image.spacing == spacing
        and case.project.flagging == flagging
    ):
        return
    case.undergo(Change.PREDICTED)
    factors = release.interval_factors if flagging.doubtful_classes else {}
    doubts = classes_in_doubt(case.project.protocol, estimates, spacing, factors)
    prediction = Prediction(release_id=release_id, estimates=list(estimates), classes_in_doubt=doubts)
    is_first = not case.predictions
    case.predictions.append(prediction)
    case.revision += 1
    if is_first:
        draw_lot(case)
        count_prediction(session, case, release, prediction)
    rank(case)


def fail_case(session: Session, case_id: int, error: str) -> None:
    case = _locked(session, case_id)
    if case.allows(Change.FAIL):
        case.undergo(Change.FAIL)
        case.error = error


def _locked(session: Session, case_id: int) -> Case:
    case = session.get_one(Case, case_id)
    lock_project(session, case.project_id)
    return case
