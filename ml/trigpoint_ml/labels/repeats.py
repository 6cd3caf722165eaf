"""Labels that say the same thing twice, or two things at once."""

from collections.abc import Iterable

from trigpoint_ml.labels.label import Label


def without_repeats(labels: Iterable[Label]) -> list[Label]:
    """The first of each rater's labels of each landmark, so that a pasted row does not count twice."""
    firsts: dict[tuple[object, ...], Label] = {}
    for label in labels:
        firsts.setdefault(_placement(label), label)
    return list(firsts.values())


def contradictions(labels: Iterable[Label]) -> list[str]:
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
