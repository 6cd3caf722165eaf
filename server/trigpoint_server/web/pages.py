"""The built front end."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, Response

from trigpoint_server.web.problems import problem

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
