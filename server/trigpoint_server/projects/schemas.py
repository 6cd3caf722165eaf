from trigpoint_server.cases.states import CaseState
from trigpoint_server.web.schemas import Answer


class LandmarkDefinition(Answer):
    name: str
    title: str
    definition: str


class ProtocolOut(Answer):
    name: str
    title: str
    tolerance_mm: float
    landmarks: list[LandmarkDefinition]


class ProjectSummary(Answer):
    id: int
    slug: str
    protocol: ProtocolOut
    synthetic: bool
    """The demo's images, which are drawn and show no real patient."""


class ProjectOut(ProjectSummary):
    active_release: int | None
    """Its number."""
    cases: dict[CaseState, int]
