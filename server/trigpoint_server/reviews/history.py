"""Who moved what, and when: a case's predictions, reviews and notes as one story."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.geometry import distances
from trigpoint_ml.labels.label import Status
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.blind.tables import BlindRead
from trigpoint_server.blind.withholding import is_withheld, record_sightings
from trigpoint_server.cases.tables import Case
from trigpoint_server.notes.tables import Note, NoteKind
from trigpoint_server.reviews.decision import Decision, Decisions
from trigpoint_server.reviews.tables import Review
from trigpoint_server.web.schemas import Answer

_ONE_GESTURE = timedelta(seconds=10)


class LandmarkChange(Answer):
    name: str
    before: Decision | None
    after: Decision
    distance: float | None
    """In mm, or in pixels where the spacing is unknown."""


class Entry(Answer):
    at: datetime
    by: str
    kind: NoteKind | Literal["prediction", "save", "signature", "amendment", "blind_read", "second_opinion"]
    text: str = ""
    colleague: str | None = None
    changes: list[LandmarkChange] = []  # noqa: RUF012 (pydantic copies defaults)


class History(Answer):
    entries: list[Entry]
    """Oldest first."""


def history_of(session: Session, actor: Actor, case: Case) -> History:
    """A blind reader gets their own notes alone, since another's words can give a point away."""
    if is_withheld(session, actor, case):
        return History(
            entries=[_note(case, note) for note in case.notes if note.account_id == actor.account_id]
        )
    predictions = (
        Entry(at=each.created_at, by=f"release {each.release.number}", kind="prediction")
        for each in case.predictions
    )
    opinions = (_second_opinion(case, each) for each in case.second_opinions)
    entries = [*predictions, *_reviews(case), *opinions, *(_note(case, note) for note in case.notes)]
    if any(entry.changes for entry in entries):
        record_sightings(session, actor, [case.id])
    return History(entries=sorted(entries, key=lambda entry: entry.at))


def _reviews(case: Case) -> Iterator[Entry]:
    told: Review | None = None
    reviews = case.reviews
    for review, following in zip(reviews, [*reviews[1:], None], strict=False):
        if following and _continues(told, review, following):
            continue
        changes = [
            _change(case, name, _standing(case, told, name), _standing(case, review, name))
            for name in case.project.protocol.names
            if name in _changed(told, review)
        ]
        at, by = review.created_at, review.account.name
        if told and told.signed:
            yield Entry(at=at, by=by, kind="amendment", text=review.amendment or "")
        elif review.signed and case.blind_read and not told:
            yield Entry(at=at, by=by, kind="blind_read", changes=changes)
        elif review.signed or changes:
            yield Entry(at=at, by=by, kind="signature" if review.signed else "save", changes=changes)
        told = review


def _second_opinion(case: Case, read: BlindRead) -> Entry:
    """With the points that it disputes."""
    changes = [
        _change(case, name, _standing(case, read.first_opinion, name), read.decisions[name])
        for name in read.disputed
    ]
    return Entry(at=read.created_at, by=read.account.name, kind="second_opinion", changes=changes)


def _continues(before: Review | None, review: Review, following: Review) -> bool:
    """Ten nudges of one point are ten reviews, and one thing that a person did."""
    names = _changed(review, following)
    return (
        following.account_id == review.account_id
        and following.created_at - review.created_at < _ONE_GESTURE
        and not (review.signed or following.signed)
        and len(names) == 1
        and names == _changed(before, review)
        and all(
            name in each.decisions and each.decisions[name].status is Status.MOVED
            for name in names
            for each in (review, following)
        )
    )


def _changed(before: Review | None, after: Review) -> set[str]:
    earlier: Decisions = before.decisions if before else {}
    return {
        name for name in earlier.keys() | after.decisions if earlier.get(name) != after.decisions.get(name)
    }


def _standing(case: Case, review: Review | None, name: str) -> Decision:
    """A touched case is never predicted again, so every review saw the last prediction."""
    if review and name in review.decisions:
        return review.decisions[name]
    estimates = case.prediction.estimates if case.prediction else []
    x, y = next(((each.x, each.y) for each in estimates if each.name == name), (None, None))
    return Decision(status=Status.UNCHECKED, x=x, y=y)


def _change(case: Case, name: str, before: Decision | None, after: Decision) -> LandmarkChange:
    ends = np.array([(each.x, each.y) for each in (before, after) if each], float)
    is_measurable = before and np.isfinite(ends).all()
    distance = float(distances(ends[0], ends[1], case.image.spacing)) if is_measurable else None
    return LandmarkChange(name=name, before=before, after=after, distance=distance)


def _note(case: Case, note: Note) -> Entry:
    return Entry(
        at=note.created_at,
        by=note.account.name,
        kind=note.kind,
        text=note.text,
        colleague=note.colleague.name if note.colleague else None,
        changes=[_change(case, name, None, each) for name, each in (note.decisions or {}).items()],
    )
