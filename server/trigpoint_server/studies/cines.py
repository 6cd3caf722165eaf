"""Cines that come as one file a phase, in any order."""

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.cases.predictions import predict_untouched
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.columns import now
from trigpoint_server.jobs.tables import UNFINISHED, Job, JobState
from trigpoint_server.studies.tables import Image

LATER_PHASE = "it is a later phase of a cine, and the protocol takes the first"


def phases_of(session: Session, image: Image) -> list[int]:
    """The ids of the images of its cine, in order of time. Empty where there is no other."""
    if image.cine is None:
        return []
    ids = session.scalars(select(Image.id).where(_in_cine(image)).order_by(Image.phase_time, Image.id)).all()
    return list(ids) if len(ids) > 1 else []


def is_later_phase(session: Session, image: Image) -> bool:
    earlier = select(Image.id).where(_in_cine(image), Image.phase_time < image.phase_time)
    return session.scalar(earlier.limit(1)) is not None


def give_way_to(session: Session, actor: Actor, first: Image) -> None:
    """The phase that seemed the first hands its case on, unless a person has had to do with it."""
    later = select(Case).join(Case.image).where(_in_cine(first), Image.phase_time > first.phase_time)
    case = next(filter(_is_nobodys, session.scalars(later.order_by(Image.phase_time))), None)
    if case is None:
        return
    record(session, actor, "case.moved_to_first_phase", case, before=case.image_id, after=first.id)
    case.image.left_out = LATER_PHASE
    case.image = first
    case.revision, case.flags, case.risk = case.revision + 1, 0, 0
    # What the model said, or is about to say, is of other pixels.
    for prediction in case.predictions:
        session.delete(prediction)
    overtaken = update(Job).where(Job.case_id == case.id, Job.state.in_(UNFINISHED))
    session.execute(overtaken.values(state=JobState.SUCCEEDED, progress=1.0, finished_at=now()))
    session.expire(case, ["predictions"])
    predict_untouched(session, case.project_id, Case.id == case.id)


def _in_cine(image: Image) -> ColumnElement[bool]:
    return (Image.project_id == image.project_id) & (Image.cine == image.cine)


def _is_nobodys(case: Case) -> bool:
    return case.allows(Change.PREDICT) and not (case.touched or case.holder or case.notes or case.imports)
