"""Where two opinions differ, and how the case stands until that is settled."""

from trigpoint_ml.labels.label import Status
from trigpoint_server.cases.points import imported_decisions, landmark_distances, predicted_decisions
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import Awaited, Case
from trigpoint_server.models.reviews import BlindRead, Decisions, Review


def is_within(distance: float | None, tolerance_mm: float) -> bool:
    return distance is not None and distance <= tolerance_mm


def first_opinion(case: Case, review: Review) -> Decisions:
    """Every point as the first reader left it, their own or not."""
    return predicted_decisions(case) | imported_decisions(case) | review.decisions


def compare_opinions(
    case: Case, first: Review, second: Decisions
) -> tuple[dict[str, float | None], list[str]]:
    """The distances to the points that the first reader checked, and the landmarks in dispute."""
    protocol, apart = case.project.protocol, landmark_distances(case, first_opinion(case, first), second)
    disputed = [name for name in protocol.names if not is_within(apart.get(name, 0), protocol.tolerance_mm)]
    return {name: distance for name, distance in apart.items() if name in first.decisions}, disputed


class Opinion(ResponseSchema):
    by: str
    status: Status
    """`unchecked` for the model's point, where the first reader left it alone."""
    x: float | None
    y: float | None


def disputed_opinions(case: Case) -> dict[str, list[Opinion]]:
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


def current_decisions(case: Case) -> Decisions:
    """The last review's, without those that a second opinion has disputed since: they are decided anew."""
    if case.review is None:
        return {}
    dispute = _dispute(case)
    disputed = dispute.disputed if dispute and dispute.first_opinion_id == case.review.id else []
    return {name: decision for name, decision in case.review.decisions.items() if name not in disputed}


def _dispute(case: Case) -> BlindRead | None:
    return case.second_opinions[-1] if case.awaits is Awaited.ADJUDICATION else None
