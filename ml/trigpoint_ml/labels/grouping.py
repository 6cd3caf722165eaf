"""Labels gathered as formats hold them, in the order in which they first appear."""

from collections import defaultdict
from collections.abc import Iterable

from trigpoint_ml.labels.label import Label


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
