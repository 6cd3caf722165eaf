"""Which of a case's points may teach, and which may also calibrate and test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from trigpoint_ml.geometry import distances
from trigpoint_ml.labels.consensus import consensus_labels, independent_labels
from trigpoint_ml.labels.label import Label, Status
from trigpoint_server.models.cases import Case
from trigpoint_server.models.reviews import Decision, Decisions, Review

Points = dict[str, tuple[float, float]]
DecisionsByRater = dict[str | None, Decisions]


def training_points(case: Case) -> Points:
    """Imported labels, overruled by the last signature's findings. Drafts teach nothing."""
    return visible_points(imported_decisions(case) | signed_decisions(case))


def independent_points(case: Case) -> Points:
    """Those placed with no prediction in view. Any other leans towards the release that it was shown."""
    by_hand = _by_hand(case)
    corrections = by_hand.decisions if by_hand and _corrects_imports(case, by_hand) else {}
    return visible_points(
        _agreed(label for read in _independent(case) for label in _labels(read)) | corrections
    )


def independent_reads(case: Case) -> list[Points]:
    """Each reader's own, to learn how readers differ.

    Second opinions count here and never as held-out labels, since people ask for them on the hard cases.
    """
    reads = [*_independent(case), *(each.decisions for each in case.second_opinions)]
    first = case.second_opinions[0].first_opinion if case.second_opinions else None
    if first and first.prediction_id is not None and not case.blind_read:
        # The asker saw the prediction, so only a point that they moved is an opinion of their own.
        reads.append({name: each for name, each in first.decisions.items() if each.status is Status.MOVED})
    return [points for points in map(visible_points, reads) if points]


def signed_decisions(case: Case) -> Decisions:
    """With the imported points that the signer let stand, which no later import or undoing changes."""
    landmarks = case.report.findings.landmarks if case.report else []
    return {
        each.name: Decision.of(each.status, each.point)
        for each in landmarks
        if each.status is not Status.UNCHECKED
    }


def imported_decisions(case: Case) -> Decisions:
    """The raters' mean."""
    return _agreed(_imported(case))


def imports_by_rater(case: Case) -> DecisionsByRater:
    """Of a rater's imported points for one landmark, the last counts."""
    raters: DecisionsByRater = {}
    for labels in case.imports:
        raters[labels.rater] = raters.get(labels.rater, {}) | labels.decisions
    return raters


def imported_signer(case: Case) -> str | None:
    return next((labels.rater for labels in reversed(case.imports) if labels.is_signature), None)


def visible_points(decisions: Decisions) -> Points:
    return {name: each.point for name, each in decisions.items() if each.point}


def _independent(case: Case) -> list[Decisions]:
    by_hand = _by_hand(case)
    own = case.blind_read or (None if by_hand and _corrects_imports(case, by_hand) else by_hand)
    imported: DecisionsByRater = defaultdict(dict)
    for label in independent_labels(_imported(case)):
        imported[label.rater][label.landmark] = Decision.of(label.status, label.point)
    return [*imported.values(), *([own.decisions] if own else [])]


def _by_hand(case: Case) -> Review | None:
    review = case.signed_review
    return review if review and review.prediction_id is None else None


def _corrects_imports(case: Case, review: Review) -> bool:
    """Whoever had imported points before them overrules those, and is no further rater."""
    return not case.blind_read and any(each.created_at < review.created_at for each in case.imports)


def _imported(case: Case) -> list[Label]:
    signer = imported_signer(case)
    return [label for rater, own in imports_by_rater(case).items() for label in _labels(own, rater, signer)]


def _labels(decisions: Decisions, rater: str | None = None, signer: str | None = None) -> Iterator[Label]:
    for name, each in decisions.items():
        yield Label("", name, each.point, origin="", status=each.status, rater=rater, signed_by=signer)


def _agreed(labels: Iterable[Label]) -> Decisions:
    return {name: Decision.of(each.status, each.point) for name, each in consensus_labels(labels).items()}


def predicted_decisions(case: Case) -> Decisions:
    estimates = case.prediction.estimates if case.prediction else []
    return {each.name: Decision(status=Status.UNCHECKED, x=each.x, y=each.y) for each in estimates}


def landmark_distances(case: Case, first: Decisions, second: Decisions) -> dict[str, float | None]:
    """In mm, so there are none without a spacing. None for a landmark that only one of the two could see."""
    found: dict[str, float | None] = {}
    for name in first if case.image.spacing else ():
        ends = np.array([(each[name].x, each[name].y) for each in (first, second)], float)
        if np.isfinite(ends).all():
            found[name] = float(distances(ends[0], ends[1], case.image.spacing))
        elif np.isfinite(ends).any():
            found[name] = None
    return found
