"""Where two opinions differ, and how the case stands until that is settled."""

import numpy as np

from trigpoint_ml.geometry import distances
from trigpoint_ml.labels.label import Status
from trigpoint_server.cases.points import imported_decisions
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema, RowId
from trigpoint_server.models.cases import Awaited, Case
from trigpoint_server.models.reviews import BlindRead, Decision, Decisions, Review


def model_points(case: Case) -> Decisions:
    estimates = case.prediction.estimates if case.prediction else []
    return {each.name: Decision(status=Status.UNCHECKED, x=each.x, y=each.y) for each in estimates}


def distances_between(case: Case, first: Decisions, second: Decisions) -> dict[str, float | None]:
    """In mm, so there are none without a spacing. None for a landmark that only one of the two could see."""
    found: dict[str, float | None] = {}
    for name in first if case.image.spacing else ():
        ends = np.array([(each[name].x, each[name].y) for each in (first, second)], float)
        if np.isfinite(ends).all():
            found[name] = float(distances(ends[0], ends[1], case.image.spacing))
        elif np.isfinite(ends).any():
            found[name] = None
    return found


def is_within(distance: float | None, tolerance_mm: float) -> bool:
    return distance is not None and distance <= tolerance_mm


def first_opinion(case: Case, review: Review) -> Decisions:
    """Every point as the first reader left it, their own or not."""
    return model_points(case) | imported_decisions(case) | review.decisions


def compare_opinions(
    case: Case, first: Review, second: Decisions
) -> tuple[dict[str, float | None], list[str]]:
    """The distances to the points that the first reader checked, and the landmarks in dispute."""
    protocol, apart = case.project.protocol, distances_between(case, first_opinion(case, first), second)
    disputed = [name for name in protocol.names if not is_within(apart.get(name, 0), protocol.tolerance_mm)]
    return {name: distance for name, distance in apart.items() if name in first.decisions}, disputed


class Opinion(ResponseSchema):
    by: str
    status: Status
    """`unchecked` for the model's point, where the first reader left it alone."""
    x: float | None
    y: float | None


def opinions_in_dispute(case: Case) -> dict[str, list[Opinion]]:
    dispute = _dispute(case)
    if not (dispute and (review := dispute.first_opinion)):
        return {}
    first = first_opinion(case, review)
    by = dict.fromkeys(imported_decisions(case), "an import") | dict.fromkeys(
        review.decisions, review.account.name
    )
    return {
        name: [
            Opinion(by=by.get(name, "the model"), **dict(first[name])),
            Opinion(by=dispute.account.name, **dict(dispute.decisions[name])),
        ]
        for name in dispute.disputed
    }


def standing_decisions(case: Case) -> Decisions:
    """The last review's, without those that a second opinion has disputed since: they are decided anew."""
    if case.review is None:
        return {}
    dispute = _dispute(case)
    disputed = dispute.disputed if dispute and dispute.first_opinion_id == case.review.id else []
    return {name: decision for name, decision in case.review.decisions.items() if name not in disputed}


def _dispute(case: Case) -> BlindRead | None:
    return case.second_opinions[-1] if case.awaits is Awaited.ADJUDICATION else None


class Point(ResponseSchema):
    x: float
    y: float


class SecondOpinionIn(RequestSchema):
    revision: int
    colleague_id: RowId | None = None
    """With none, it goes to whoever is next and has not seen the points."""
