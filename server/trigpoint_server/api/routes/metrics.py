from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from trigpoint_server.api.dependencies import Monitor, Transaction
from trigpoint_server.operations.metrics import Metrics

router = APIRouter(tags=["operations"])


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(_: Monitor, session: Transaction) -> PlainTextResponse:
    """For Prometheus. Any web process answers for the whole installation."""
    return PlainTextResponse(generate_latest(Metrics(session)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
