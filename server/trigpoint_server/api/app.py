"""The web application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, Response
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp

from trigpoint_server.api.dicomweb import routes
from trigpoint_server.api.dicomweb import stow as pacs
from trigpoint_server.api.middleware import Observed, ProtectiveHeaders
from trigpoint_server.api.problems import Problem, answer_errors_as_problems, problem
from trigpoint_server.api.routes import (
    accounts,
    audit,
    callers,
    cases,
    deliveries,
    flags,
    health,
    jobs,
    labels,
    monitoring,
    namesakes,
    notes,
    projects,
    releases,
    reviews,
)
from trigpoint_server.api.routes import blind_reads as blind
from trigpoint_server.api.routes import erasures as erasure
from trigpoint_server.api.routes import images as studies
from trigpoint_server.api.routes import metrics as operations
from trigpoint_server.core.periodic_tasks import periodic_task
from trigpoint_server.delivery.secrets import rotate_secrets
from trigpoint_server.erasure.deletion import remove_erased_files
from trigpoint_server.erasure.erasures import queue_missed_erasures
from trigpoint_server.installation import Installation
from trigpoint_server.operations.request_counter import RequestCounter

log = logging.getLogger(__name__)


_LARGEST_JSON_BODY = 2**20


def create_app(installation: Installation | None) -> FastAPI:
    """With no installation, the app can describe its routes and no more."""
    app = Application(
        title="Trigpoint",
        version=version("trigpoint"),
        openapi_url="/api/openapi.json",
        # These two pages would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        max_body_size=_LARGEST_JSON_BODY,
        responses={"default": {"model": Problem}},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False},
    )
    app.state.installation = installation
    answer_errors_as_problems(app)

    for feature in (health, operations):
        app.include_router(feature.router, prefix="/api")
    for feature in (accounts, audit, projects, studies, cases, reviews, notes, releases, flags, jobs, labels):
        app.include_router(feature.router, prefix="/api/v1")
    for feature in (blind, monitoring, deliveries, erasure, callers, namesakes):
        app.include_router(feature.router, prefix="/api/v1")
    for feature in (pacs, routes):
        app.include_router(feature.router, prefix="/dicomweb")
    serve_pages(app)
    return app


# JOINED: What surrounds the routes: the outermost middleware, and the chores of a web process.


class Application(FastAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(lifespan=_chores, **options)
        self.tally = RequestCounter()

    def build_middleware_stack(self) -> ASGIApp:
        """`add_middleware` would put them inside FastAPI's own, whose errors would then pass them by."""
        return Observed(ProtectiveHeaders(super().build_middleware_stack()), self.tally)


@asynccontextmanager
async def _chores(app: Application) -> AsyncIterator[None]:
    installation = app.state.installation
    try:
        rotate_secrets(installation)
    except (SQLAlchemyError, OSError):
        log.exception("The destinations' secrets were not brought under the first key.")
    with (
        periodic_task(partial(app.tally.save, installation), timedelta(seconds=5)),
        periodic_task(partial(remove_erased_files, installation), timedelta(minutes=1)),
        periodic_task(partial(queue_missed_erasures, installation), timedelta(days=1)),
    ):
        yield
    with suppress(SQLAlchemyError):
        app.tally.save(installation)


# JOINED: The built front end.


_BUILT = Path(__file__).parents[1] / "static"
_NOT_PAGES = {"api", "assets", "dicomweb"}


def serve_pages(app: FastAPI) -> None:
    app.frontend("/", directory=_BUILT, fallback=None, check_dir=False)

    @app.exception_handler(404)
    def page_or_problem(request: Request, _: Exception) -> Response:
        """The front end has its own router, which an unknown route of the API must never reach."""
        if request.method in ("GET", "HEAD") and request.url.path.split("/")[1] not in _NOT_PAGES:
            return FileResponse(_BUILT / "index.html")
        return problem(404, "there is no such route")
