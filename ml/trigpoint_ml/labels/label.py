"""One landmark of one image, as a labels file gives it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from trigpoint_ml.geometry import Point, Size, Spacing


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


def group_by_frame(labels: Iterable[Label]) -> list[list[Label]]:
    groups = defaultdict(list)
    for label in labels:
        groups[label.image, label.sop_instance_uid, label.frame].append(label)
    return list(groups.values())


def group_by_frame_and_rater(labels: Iterable[Label]) -> list[list[Label]]:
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
