from pydantic import Field

from trigpoint_ml.monitoring.shares import Share
from trigpoint_server.web.schemas import Answer, Body, RowId


class BlindShare(Body):
    share: float = Field(ge=0, le=1)
    """Of the cases that are first predicted from now on. Those that are drawn already stay so."""


class SecondOpinionIn(Body):
    revision: int
    colleague_id: RowId | None = None
    """With none, it goes to whoever is next and has not seen the points."""


class Closeness(Answer):
    pairs: int
    mean_mm: float | None
    within_tolerance: Share | None
    """A landmark that only one of the two could see is not within it."""


class LandmarkAgreement(Answer):
    name: str | None
    """Null for all landmarks together."""
    readers: Closeness
    """Second opinions against the points that the first reader checked."""
    model: Closeness
    """The blind reads of drawn cases against the prediction."""


class Agreement(Answer):
    second_opinions: int
    blind_reads: int
    overall: LandmarkAgreement
    landmarks: list[LandmarkAgreement]
