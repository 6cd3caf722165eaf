"""What everything that takes images over the network shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.refusals import NoPixelsError
from trigpoint_server.accounts.access import Poster
from trigpoint_server.accounts.actor import Actor
from trigpoint_server.audit.service import record
from trigpoint_server.installation import Installation
from trigpoint_server.projects.service import get_project
from trigpoint_server.projects.tables import Project
from trigpoint_server.refusals import ConflictError
from trigpoint_server.results.service import is_own_result
from trigpoint_server.studies.arrival import Arrival
from trigpoint_server.studies.ingest import Ingested, ingest, ingest_all
from trigpoint_server.web.dependencies import Here


@dataclass(frozen=True)
class Receiver:
    """Stores for one sender, each call in a transaction of its own."""

    actor: Actor
    installation: Installation
    project: Project

    def store(self, arrival: Arrival) -> Ingested:
        with self.installation.transaction() as session:
            return ingest(session, self.installation.store, self.actor, self.project, arrival)

    def store_all(self, arrivals: Sequence[Arrival]) -> list[Ingested | ConflictError]:
        with self.installation.transaction() as session:
            return ingest_all(session, self.installation.store, self.actor, self.project, arrivals)

    def has_come_back(self, error: InputError, uid: str) -> bool:
        """A PACS that forwards everything sends us our own results, and would retry a refusal for ever."""
        with self.installation.transaction() as session:
            return isinstance(error, NoPixelsError) and is_own_result(session, uid)

    def refuse(self, error: InputError, called: str, uid: str | None = None) -> str:
        """Records the refusal, and gives its cause without the file's name, which may be a patient's."""
        cause = str(error).removeprefix(f"{called}: ")
        with self.installation.transaction() as session:
            record(session, self.actor, "image.refused", self.project, cause=cause, sop_instance_uid=uid)
        return cause


def _receiver(actor: Poster, installation: Here, slug: str) -> Receiver:
    """Checks the sender before the body is read."""
    with installation.transaction() as session:
        return Receiver(actor, installation, get_project(session, actor, slug))


Receiving = Annotated[Receiver, Depends(_receiver)]
