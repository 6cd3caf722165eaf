"""Which of a case's points may teach, and which may also calibrate and test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from trigpoint_ml.labels.consensus import agreed, independent
from trigpoint_ml.labels.label import Label, Status
from trigpoint_server.models.cases import Case
from trigpoint_server.models.reviews import Decision, Decisions, Review

Points = dict[str, tuple[float, float]]
Raters = dict[str | None, Decisions]


def teaching_points(case: Case) -> Points:
    """Imported labels, overruled by the last signature's findings. Drafts teach nothing."""
    return points_in(imported_decisions(case) | signed_decisions(case))


def independent_points(case: Case) -> Points:
    """Those placed with no prediction in view. Any other leans towards the release that it was shown."""
    by_hand = _by_hand(case)
    corrections = by_hand.decisions if by_hand and _corrects_imports(case, by_hand) else {}
    return points_in(_agreed(label for read in _independent(case) for label in _labels(read)) | corrections)


def independent_reads(case: Case) -> list[Points]:
    """Each reader's own, to learn how readers differ.

    Second opinions count here and never as held-out labels, since people ask for them on the hard cases.
    """
    reads = [*_independent(case), *(each.decisions for each in case.second_opinions)]
    first = case.second_opinions[0].first_opinion if case.second_opinions else None
    if first and first.prediction_id is not None and not case.blind_read:
        # The asker saw the prediction, so only a point that they moved is an opinion of their own.
        reads.append({name: each for name, each in first.decisions.items() if each.status is Status.MOVED})
    return [points for points in map(points_in, reads) if points]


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


def by_rater(case: Case) -> Raters:
    """Of a rater's imported points for one landmark, the last counts."""
    raters: Raters = {}
    for labels in case.imports:
        raters[labels.rater] = raters.get(labels.rater, {}) | labels.decisions
    return raters


def imported_signer(case: Case) -> str | None:
    return next((labels.rater for labels in reversed(case.imports) if labels.is_signature), None)


def points_in(decisions: Decisions) -> Points:
    return {name: each.point for name, each in decisions.items() if each.point}


def _independent(case: Case) -> list[Decisions]:
    by_hand = _by_hand(case)
    own = case.blind_read or (None if by_hand and _corrects_imports(case, by_hand) else by_hand)
    imported: Raters = defaultdict(dict)
    for label in independent(_imported(case)):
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
    return [label for rater, own in by_rater(case).items() for label in _labels(own, rater, signer)]


def _labels(decisions: Decisions, rater: str | None = None, signer: str | None = None) -> Iterator[Label]:
    for name, each in decisions.items():
        yield Label("", name, each.point, origin="", status=each.status, rater=rater, signed_by=signer)


def _agreed(labels: Iterable[Label]) -> Decisions:
    return {name: Decision.of(*each) for name, each in agreed(labels).items()}
