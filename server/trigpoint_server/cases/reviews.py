import math
from collections.abc import Collection

from pydantic import Field

from trigpoint_ml.labels.label import Status
from trigpoint_ml.names import unknown_landmark
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_server.cases.points import imported_decisions
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.schemas import RequestSchema, RowId, Text
from trigpoint_server.models.cases import Case, Prediction
from trigpoint_server.models.reviews import Decision, Decisions


class LandmarkIn(RequestSchema):
    name: str = Field(max_length=200)
    status: Status
    """`confirmed` accepts the model's point, `unchecked` returns to it, and `moved` needs x and y."""
    x: float | None = None
    y: float | None = None


class ReviewIn(RequestSchema):
    revision: int
    """The case's, as last read."""
    landmarks: list[LandmarkIn] = Field(default_factory=list)
    """Those that are not named stay as they are."""
    sign: bool = False
    blind: bool | None = None
    """Whether these points were placed as a blind read. If the case wants the other kind by now, 409."""


class ReasonIn(RequestSchema):
    revision: int
    reason: Text


# JOINED: From what a person sends to decisions, or to a refusal that says what is wrong.


# A client may round the point that it confirms.
_ROUNDING_PIXELS = 1.0


def apply_changes(
    case: Case, in_view: Prediction | None, before: Decisions, changes: dict[str, LandmarkIn]
) -> Decisions:
    estimates = {estimate.name: estimate for estimate in in_view.estimates} if in_view else {}
    return {name: decision for name, decision in before.items() if name not in changes} | {
        name: _decide(case, change, estimates.get(name))
        for name, change in changes.items()
        if change.status is not Status.UNCHECKED
    }


def require_checked(
    case: Case, decisions: Decisions, deed: str, disputed: Collection[str] = (), is_blind: bool = False
) -> None:
    """A landmark that nobody has placed needs a person as much as a flagged one does."""
    trusted: set[str] = set()
    if not is_blind:
        predicted = {each.name for each in case.prediction.estimates} if case.prediction else set()
        trusted = (predicted - case.flagged.keys()) | imported_decisions(case).keys()
    settled = (trusted - set(disputed)) | decisions.keys()
    if waiting := [name for name in case.project.protocol.names if name not in settled]:
        raise RequestError(f"the case cannot be {deed} while these are unchecked: {', '.join(waiting)}")


def resolve_landmarks(case: Case, landmarks: list[LandmarkIn]) -> dict[str, LandmarkIn]:
    protocol = case.project.protocol
    changes: dict[str, LandmarkIn] = {}
    for landmark in landmarks:
        name = protocol.find(landmark.name)
        if name is None:
            raise RequestError(unknown_landmark(landmark.name, protocol.names))
        if name in changes:
            raise RequestError(f"{name} is given twice")
        changes[name] = landmark
    return changes


def _decide(case: Case, change: LandmarkIn, estimate: Estimate | None) -> Decision:
    name, x, y = change.name, change.x, change.y
    if change.status is Status.NOT_VISIBLE:
        return Decision(status=change.status)

    if change.status is Status.CONFIRMED:
        if estimate is None:
            raise RequestError(f"{name} has no prediction to confirm; place it with the status moved")
        if x is not None and y is not None and math.dist((x, y), (estimate.x, estimate.y)) > _ROUNDING_PIXELS:
            raise RequestError(f"{name} is confirmed away from the model's point; give it the status moved")
        return Decision(status=change.status, x=estimate.x, y=estimate.y)

    if x is None or y is None:
        raise RequestError(f"{name} is moved, so it needs x and y")
    if not case.image.header.contains(x, y):
        size = f"{case.image.width} pixels wide and {case.image.height} high"
        raise RequestError(f"{name} at ({x:g}, {y:g}) is outside the image, which is {size}")
    return Decision(status=change.status, x=x, y=y)


class SecondOpinionIn(RequestSchema):
    revision: int
    colleague_id: RowId | None = None
    """With none, it goes to whoever is next and has not seen the points."""
