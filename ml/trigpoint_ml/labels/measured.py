"""A protocol's measurements of each frame in a file of labels or predictions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.consensus import consensus
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.protocols.measuring import Measured, measure
from trigpoint_ml.protocols.operations import landmarks_of
from trigpoint_ml.protocols.protocol import Protocol


@dataclass(frozen=True)
class MeasuredFrame:
    image: str
    frame: int
    measurements: list[Measured]
    unchecked: set[str]
    """The measurements that rest on a point which no person has checked."""


def measure_labels(
    labels: Iterable[Label], protocol: Protocol, fallback: Spacing | None
) -> Iterator[MeasuredFrame]:
    """Several raters give their mean point. A model's point serves only where no person has decided."""
    by_frame = defaultdict(list)
    for label in labels:
        by_frame[label.image, label.sop_instance_uid, label.frame].append(label)
    for (image, _, frame), own in by_frame.items():
        decided = {label.landmark for label in own if label.status is not Status.UNCHECKED}
        predicted = {each.landmark: each.point for each in own if each.point and each.landmark not in decided}
        agreed = zip(protocol.names, consensus(own, protocol.names).tolist(), strict=True)
        points = {name: (x, y) for name, (x, y) in agreed} | predicted
        spacing = next((label.spacing for label in own if label.spacing), fallback)
        unchecked = {
            each.name for each in protocol.measurements if predicted.keys() & landmarks_of(each.value)
        }
        yield MeasuredFrame(image, frame, measure(protocol, points, spacing), unchecked)
