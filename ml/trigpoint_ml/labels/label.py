"""One landmark of one image, as a labels file gives it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from trigpoint_ml.geometry import Size, Spacing

Point = tuple[float, float]


class Status(StrEnum):
    CONFIRMED = "confirmed"
    MOVED = "moved"
    NOT_VISIBLE = "not_visible"
    UNCHECKED = "unchecked"

    @property
    def is_human_point(self) -> bool:
        return self in (Status.CONFIRMED, Status.MOVED)


@dataclass(frozen=True, slots=True)
class Label:
    image: str
    landmark: str
    point: Point | None
    """None where the landmark is not visible, and in a gap, which `read_labels` leaves out."""
    origin: str
    """The file and line, for messages."""
    status: Status = Status.MOVED
    frame: int = 1
    rater: str | None = None
    patient: str | None = None
    sop_instance_uid: str | None = None
    spacing: Spacing | None = None
    aspect: float = 1
    """A pixel's height over its width, for an image that has no spacing."""
    image_size: Size | None = None
    """Of the image that the point was placed on, where the file says."""
    pixel_checksum: str | None = None
    """Tells apart images that share a name and have no UID."""
    signed_by: str | None = None
    """The rater who signed this frame, and whose points overrule the other raters'."""
    is_guess: bool = False
    """Whether it is a model's point on an image that was unfamiliar to that model."""


# JOINED: Labels gathered as formats hold them, in the order in which they first appear.


def by_frame(labels: Iterable[Label]) -> list[list[Label]]:
    groups = defaultdict(list)
    for label in labels:
        groups[label.image, label.sop_instance_uid, label.frame].append(label)
    return list(groups.values())


def by_frame_and_rater(labels: Iterable[Label]) -> list[list[Label]]:
    groups = defaultdict(list)
    for label in labels:
        groups[label.image, label.sop_instance_uid, label.frame, label.rater].append(label)
    return list(groups.values())


# JOINED: Gaps: points that a file lists and gives no place, however its program says so.


def is_placeholder(point: Point) -> bool:
    """Such as 0,0 or -1,-1 or -999,-999, which programs write where nobody placed the point."""
    x, y = point
    return x == y <= 0 and float(x).is_integer()


def point_or_gap(x: float | None, y: float | None) -> Point | None:
    if x is None or y is None or math.isnan(x) or math.isnan(y) or is_placeholder((x, y)):
        return None
    return x, y


def without_gaps(labels: Sequence[Label], warn: Callable[[str], None]) -> list[Label]:
    """A gap's row may be the only one that gives its frame's patient or spacing, so those are kept."""
    gaps = list(filter(_is_gap, labels))
    if not gaps:
        return list(labels)
    warn(
        f"Points with no place are left out: {len(gaps)}, such as {gaps[0].landmark} in {gaps[0].origin}. "
        "An empty or NaN coordinate, 0,0 and a visibility of 0 all mean that the point is missing."
    )
    kept = []
    for frame in by_frame(labels):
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
