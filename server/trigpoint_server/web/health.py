from fastapi import APIRouter, HTTPException
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from trigpoint_server.web.dependencies import Here
from trigpoint_server.web.schemas import Answer

router = APIRouter(tags=["health"])


class Health(Answer):
    ready: bool


@router.get("/health")
def health(installation: Here) -> Health:
    try:
        with installation.transaction() as session:
            session.execute(select(1))
    except SQLAlchemyError as error:
        raise HTTPException(503, "the database does not answer") from error
    return Health(ready=True)
