"""The protocol's measurements of a case as it stands."""

from collections.abc import Sequence

from trigpoint_ml.labels.label import Status
from trigpoint_ml.protocols.intervals import intervals
from trigpoint_ml.protocols.measuring import measure
from trigpoint_ml.protocols.operations import landmarks_of
from trigpoint_server.cases.schemas import LandmarkOut, MeasuredOut
from trigpoint_server.cases.tables import Case, Prediction


def measure_case(
    case: Case, prediction: Prediction | None, landmarks: Sequence[LandmarkOut]
) -> list[MeasuredOut]:
    protocol, spacing = case.project.protocol, case.image.spacing
    points = {each.name: (each.x, each.y) for each in landmarks if each.x is not None and each.y is not None}
    unchecked = {each.name for each in landmarks if each.status is Status.UNCHECKED}
    found = {}
    if prediction:
        estimates = [each for each in prediction.estimates if each.name in unchecked]
        found = intervals(protocol, points, estimates, spacing, prediction.release.interval_factors)
    uses = {each.name: landmarks_of(each.value) for each in protocol.measurements}
    return [
        MeasuredOut(
            name=each.name,
            value=each.value,
            unit=each.unit,
            class_=each.class_,
            interval=found.get(each.name),
            unchecked=[name for name in protocol.names if name in unchecked and name in uses[each.name]],
        )
        for each in measure(protocol, points, spacing)
    ]
