from fastapi import APIRouter
from sqlalchemy import select

from trigpoint_server.api.dependencies import Context
from trigpoint_server.core.disk import require_free_space
from trigpoint_server.core.schemas import ResponseSchema

router = APIRouter(tags=["health"])


class Health(ResponseSchema):
    ready: bool


@router.get("/health")
def health(installation: Context) -> Health:
    """503 while the database or the store does not answer, or a disk is full."""
    with installation.transaction() as session:
        session.execute(select(1))
    require_free_space(installation.incoming)
    installation.store.require_ready()
    return Health(ready=True)
