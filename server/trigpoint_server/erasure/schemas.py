from typing import Annotated

from pydantic import StringConstraints

from trigpoint_server.releases.tables import ReleaseState
from trigpoint_server.web.schemas import Answer, Body, Text


class SearchIn(Body):
    text: Annotated[Text, StringConstraints(max_length=200)]


class Match(Answer):
    project: str
    patient: str
    """The DICOM patient id, then `^^^` and any issuer; or the labels' patient; or the pixels' checksum."""
    name: str
    """The patient's, or else a file's."""
    birth_date: str


class Matches(Answer):
    patients: list[Match]
    has_more: bool


class ErasureIn(Body):
    patient: Annotated[Text, StringConstraints(strip_whitespace=False)]
    """As a search gives it."""


class TrainedRelease(Answer):
    id: int
    project: str
    number: int
    state: ReleaseState


class Erasure(Match):
    images: int
    cases: int
    signed_reports: int
    releases: list[TrainedRelease]
    """Trained or calibrated on these images. They stay as they are."""
    delivered_to: list[str]
    """The destinations that were sent their results, or word of them."""
    also_in: list[str]
    """Other projects with this patient's id or these pixels. They keep their images."""
