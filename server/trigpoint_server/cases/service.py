from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from trigpoint_server.accounts.actor import Actor
from trigpoint_server.cases.predictions import ask_for_prediction
from trigpoint_server.cases.states import Awaited, CaseState
from trigpoint_server.cases.tables import Case
from trigpoint_server.projects.service import lock_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ConflictError, NotFoundError
from trigpoint_server.releases.active import active_release
from trigpoint_server.studies.tables import Image

_OF_IMAGES = select(Case).where(Case.image_id.in_(bindparam("images")))


class Wanted(NamedTuple):
    image: Image
    frames: Collection[int]
    labelled: Collection[int]
    """The frames that need no prediction."""


def open_cases(
    session: Session, image: Image, frames: Collection[int], labelled: Collection[int]
) -> list[Case]:
    """The image's cases, with one more for each of these frames that has none."""
    return open_all_cases(session, [Wanted(image, frames, labelled)])[image]


def open_all_cases(session: Session, wanted: Sequence[Wanted]) -> dict[Image, list[Case]]:
    """As `open_cases`, for several images of one project."""
    cases: dict[Image, list[Case]] = {each.image: [] for each in wanted}
    for case in session.scalars(_OF_IMAGES, {"images": [image.id for image in cases]}):
        cases[case.image].append(case)
    unlabelled = []
    for image, frames, labelled in wanted:
        for frame in sorted(set(frames) - {case.frame for case in cases[image]}):
            case = Case(project_id=image.project_id, image=image, frame=frame, state=CaseState.OPEN)
            session.add(case)
            cases[image].append(case)
            if frame not in labelled:
                unlabelled.append(case)
    session.flush()
    if unlabelled and active_release(session, unlabelled[0].project_id):
        for case in unlabelled:
            ask_for_prediction(session, case)
    return cases


def get_case(session: Session, actor: Actor, case_id: int) -> Case:
    case = session.get(Case, case_id)
    if case is None or not actor.belongs_to(case.project_id):
        raise NotFoundError(f"there is no case {case_id}")
    return case


def lock_at_revision(session: Session, case: Case, revision: int) -> None:
    """Refuses a change that was decided on an older state of the case."""
    lock_project(session, case.project_id)
    if revision != case.revision:
        raise ConflictError(f"case {case.id} has changed: it is at revision {case.revision}, not {revision}")


def count_cases(session: Session, project: Project) -> dict[CaseState, int]:
    counts = select(Case.state, func.count()).where(Case.project_id == project.id).group_by(Case.state)
    return dict.fromkeys(CaseState, 0) | {state: count for state, count in session.execute(counts)}  # noqa: C416


def count_awaited(session: Session, project: Project) -> dict[Awaited, int]:
    waiting = select(Case.awaits, Case.state).where(
        Case.awaits.in_(list(Awaited)), Case.project_id == project.id
    )
    counts = Counter(awaits for awaits, state in session.execute(waiting) if state is CaseState.OPEN)
    return {each: counts[each] for each in Awaited}
