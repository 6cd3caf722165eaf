"""Who moved what, and when: a case's predictions, reviews and notes as one story."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from trigpoint_ml.geometry import distances
from trigpoint_ml.labels.label import Status
from trigpoint_server.cases.adjudication import first_opinion
from trigpoint_server.cases.blind_reads import is_withheld, record_exposures
from trigpoint_server.cases.points import imported_decisions, predicted_decisions
from trigpoint_server.core.permissions import OPERATOR, Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Case
from trigpoint_server.models.reviews import BlindRead, Decision, Decisions, Note, NoteKind, Review

_ONE_GESTURE = timedelta(seconds=10)


class LandmarkChange(ResponseSchema):
    name: str
    before: Decision | None
    after: Decision
    distance: float | None
    """In mm, or in pixels where the spacing is unknown."""


class HistoryEntry(ResponseSchema):
    at: datetime
    by: str
    kind: NoteKind | Literal["prediction", "save", "signature", "blind_read", "second_opinion"]
    text: str = ""
    colleague: str | None = None
    changes: list[LandmarkChange] = []  # noqa: RUF012 (pydantic copies defaults)


class History(ResponseSchema):
    entries: list[HistoryEntry]
    """Oldest first."""


def show_history(session: Session, actor: Actor, case: Case) -> History:
    """A blind reader gets their own notes alone, since another's words can give a point away."""
    if is_withheld(session, actor, case):
        return History(
            entries=[_note(case, note) for note in case.notes if note.account_id == actor.account_id]
        )
    predictions = (
        HistoryEntry(at=each.created_at, by=f"release {each.release.number}", kind="prediction")
        for each in case.predictions
    )
    opinions = (_second_opinion(case, each) for each in case.second_opinions)
    entries = [*predictions, *_reviews(session, case), *opinions, *(_note(case, note) for note in case.notes)]
    if any(entry.changes for entry in entries):
        record_exposures(session, actor, [case.id])
    return History(entries=sorted(entries, key=lambda entry: entry.at))


def _reviews(session: Session, case: Case) -> Iterator[HistoryEntry]:
    whole = select(Review).where(Review.case_id == case.id).options(undefer(Review.decisions))
    reviews, model = session.scalars(whole.order_by(Review.revision)).all(), predicted_decisions(case)
    order = {name: place for place, name in enumerate(case.project.protocol.names)}
    disputes = {read.first_opinion_id: read.disputed for read in case.second_opinions}
    # What stood when the last entry was told, and what lies beneath where nothing stands.
    told: Decisions = {}
    beneath = model | imported_decisions(case)
    unplaced = Decision(status=Status.UNCHECKED)
    undecided: Decisions = {}
    for review, following in zip(reviews, [*reviews[1:], None], strict=False):
        changed = _changed(told, review.decisions)
        if following and review.id not in disputes and _continues(changed, review, following):
            continue
        changes = [
            _change(
                case,
                name,
                told.get(name) or undecided.pop(name, None) or beneath.get(name, unplaced),
                review.decisions.get(name) or beneath.get(name, unplaced),
            )
            for name in sorted(changed, key=order.__getitem__)
        ]
        at, by = review.created_at, review.account.name
        if review.signed and case.blind_read and review is reviews[0]:
            yield HistoryEntry(at=at, by=by, kind="blind_read", changes=changes)
        elif review.signed or changes:
            yield HistoryEntry(at=at, by=by, kind="signature" if review.signed else "save", changes=changes)
        # A disputed point waits to be decided anew, and nobody has taken it back.
        disputed = disputes.get(review.id, ())
        told = {name: each for name, each in review.decisions.items() if name not in disputed}
        undecided |= {name: review.decisions[name] for name in disputed if name in review.decisions}


def _second_opinion(case: Case, read: BlindRead) -> HistoryEntry:
    """With the points that it disputes."""
    assert read.first_opinion
    first = first_opinion(case, read.first_opinion)
    changes = [_change(case, name, first[name], read.decisions[name]) for name in read.disputed]
    return HistoryEntry(at=read.created_at, by=read.account.name, kind="second_opinion", changes=changes)


def _continues(changed: set[str], review: Review, following: Review) -> bool:
    """Ten nudges of one point are ten reviews, and one thing that a person did."""
    return (
        len(changed) == 1
        and following.account_id == review.account_id
        and following.created_at - review.created_at < _ONE_GESTURE
        and not (review.signed or following.signed)
        and all(
            name in each.decisions and each.decisions[name].status is Status.MOVED
            for name in changed
            for each in (review, following)
        )
        and changed == _changed(review.decisions, following.decisions)
    )


def _changed(before: Decisions, after: Decisions) -> set[str]:
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def _change(case: Case, name: str, before: Decision | None, after: Decision) -> LandmarkChange:
    ends = np.array([(each.x, each.y) for each in (before, after) if each], float)
    is_measurable = before and np.isfinite(ends).all()
    spacing, aspect = case.image.spacing, case.image.header.aspect
    distance = float(distances(ends[0], ends[1], spacing, aspect)) if is_measurable else None
    return LandmarkChange(name=name, before=before, after=after, distance=distance)


def _note(case: Case, note: Note) -> HistoryEntry:
    return HistoryEntry(
        at=note.created_at,
        by=note.account.name if note.account else OPERATOR.name,
        kind=note.kind,
        text=note.text,
        colleague=note.colleague.name if note.colleague else None,
        changes=[_change(case, name, None, each) for name, each in (note.decisions or {}).items()],
    )
