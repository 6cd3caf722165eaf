"""What the routes that take images share."""

from typing import Annotated

from fastapi import Depends

from trigpoint_ml.errors import InputError
from trigpoint_server.accounts.access import Poster
from trigpoint_server.audit.service import record
from trigpoint_server.projects.service import get_project
from trigpoint_server.studies.arrival import Arrival
from trigpoint_server.studies.ingest import Ingested, ingest
from trigpoint_server.web.dependencies import Here


class _Receiver:
    """Checks the sender before the body is read, and then gives each image a transaction of its own."""

    def __init__(self, actor: Poster, installation: Here, slug: str) -> None:
        self.actor, self.installation = actor, installation
        with installation.transaction() as session:
            self.project = get_project(session, actor, slug)

    def store(self, arrival: Arrival) -> Ingested:
        with self.installation.transaction() as session:
            return ingest(session, self.installation.store, self.actor, self.project, arrival)

    def refuse(self, error: InputError, called: str, uid: str | None = None) -> str:
        """Records the refusal, and gives its cause without the file's name, which may be a patient's."""
        cause = str(error).removeprefix(f"{called}: ")
        with self.installation.transaction() as session:
            record(session, self.actor, "image.refused", self.project, cause=cause, sop_instance_uid=uid)
        return cause


Receiver = Annotated[_Receiver, Depends()]
