"""What a route can ask for."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Path, Request
from sqlalchemy.orm import Session

from trigpoint_server.installation import Installation


async def _installation(request: Request) -> Installation:
    """Asynchronous, like every dependency that waits for nothing, to spare the trip to a thread."""
    installation: Installation = request.app.state.installation
    return installation


Here = Annotated[Installation, Depends(_installation)]


def _transaction(installation: Here) -> Iterator[Session]:
    with installation.transaction() as session:
        yield session


# In this scope the commit comes before the answer, so what is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]
Id = Annotated[int, Path(ge=0, lt=2**31)]
