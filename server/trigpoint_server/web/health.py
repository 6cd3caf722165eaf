from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.web.dependencies import Here
from trigpoint_server.web.schemas import Answer

router = APIRouter(tags=["health"])


class Health(Answer):
    ready: bool


@router.get("/health")
def health(installation: Here) -> Health:
    """503 while the database does not answer."""
    with installation.transaction() as session:
        session.execute(select(1))
    return Health(ready=True)
