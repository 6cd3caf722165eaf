"""Health and metrics, for load balancers and Prometheus."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import select

from trigpoint_server.api.dependencies import Context, Monitor, Transaction
from trigpoint_server.api.responses import describe_file
from trigpoint_server.core.disk import require_free_space
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.operations.metrics import Metrics

router = APIRouter(tags=["Operations"])


class Health(ResponseSchema):
    ready: bool


@router.get("/health")
def health(installation: Context) -> Health:
    """Answers 503, with the cause, while the database or the store does not answer, or a disk is full."""
    with installation.transaction() as session:
        session.execute(select(1))
    require_free_space(installation.incoming)
    installation.store.require_ready()
    return Health(ready=True)


@router.get("/metrics", response_class=Response, responses=describe_file("text/plain"))
def read_metrics(_: Monitor, session: Transaction) -> Response:
    """Returns the metrics in Prometheus's text format. Any web process answers for the whole installation."""
    return Response(generate_latest(Metrics(session)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
