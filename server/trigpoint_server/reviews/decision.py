from trigpoint_ml.labels.label import Status
from trigpoint_ml.records import Record


class Decision(Record):
    """What a person said of one landmark. An unchecked landmark has none."""

    status: Status
    x: float | None = None
    y: float | None = None


Decisions = dict[str, Decision]
