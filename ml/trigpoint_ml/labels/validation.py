"""Checks on labels, whichever format they came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from trigpoint_ml.labels.label import Label, Status, group_by_frame


def drop_gaps(labels: Sequence[Label], warn: Callable[[str], None]) -> list[Label]:
    """A gap's row may be the only one that gives its frame's patient or spacing, so those are kept."""
    gaps = list(filter(_is_gap, labels))
    if not gaps:
        return list(labels)
    warn(
        f"Points with no place are left out: {len(gaps)}, such as {gaps[0].landmark} in {gaps[0].origin}. "
        "An empty or NaN coordinate, 0,0 and a visibility of 0 all mean that the point is missing."
    )
    kept = []
    for frame in group_by_frame(labels):
        patient = next((each.patient for each in frame if _is_gap(each) and each.patient), None)
        spacing = next((each.spacing for each in frame if _is_gap(each) and each.spacing), None)
        kept += [
            replace(each, patient=each.patient or patient, spacing=each.spacing or spacing)
            for each in frame
            if not _is_gap(each)
        ]
    return kept


def _is_gap(label: Label) -> bool:
    return label.point is None and label.status is not Status.NOT_VISIBLE


# JOINED: Labels that say the same thing twice, or two things at once.


def drop_repeats(labels: Iterable[Label]) -> list[Label]:
    """The first of each rater's labels of each landmark, so that a pasted row does not count twice."""
    firsts: dict[tuple[object, ...], Label] = {}
    for label in labels:
        firsts.setdefault(_placement(label), label)
    return list(firsts.values())


def find_contradictions(labels: Iterable[Label]) -> list[str]:
    """Two places for one rater's landmark, two patients for one image, or two spacings for one frame."""
    firsts: dict[tuple[object, ...], tuple[object, str]] = {}
    problems: dict[tuple[object, ...], str] = {}
    for label in labels:
        image = (label.image, label.sop_instance_uid)
        claims = (
            (label.landmark, _placement(label), (label.point, label.status), "keep one, or name the raters"),
            ("the patient", ("patient", *image), label.patient, "an image has one patient"),
            ("the spacing", ("spacing", *image, label.frame), label.spacing, "an image has one spacing"),
        )
        for subject, key, value, advice in claims:
            if value is None:
                continue
            first, origin = firsts.setdefault(key, (value, label.origin))
            if value != first:
                problems.setdefault(
                    key, f"{label.origin}: {subject} of {label.image} differs from {origin}; {advice}"
                )
    return list(problems.values())


def _placement(label: Label) -> tuple[object, ...]:
    return label.image, label.sop_instance_uid, label.frame, label.rater, label.landmark
