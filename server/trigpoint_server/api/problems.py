"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from math import ceil
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from trigpoint_ml.errors import InputError
from trigpoint_server.accounts.login_throttle import ThrottledError
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"


class FieldError(ResponseSchema):
    """Why a field was refused, in words that a page can show beside it."""

    field: str
    """The field's path in the body, with dots, or the parameter's name. Empty for the whole body."""
    detail: str

    def __str__(self) -> str:
        return f"{self.field}: {self.detail}" if self.field else self.detail


class Problem(ResponseSchema):
    """An error, as RFC 9457 defines it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError]
    """The fields at fault, where the request itself was malformed."""


def problem_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: Sequence[FieldError] = ()
) -> JSONResponse:
    if status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=list(errors))
    return JSONResponse(document.model_dump(), status, headers, PROBLEM_JSON)


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def handle_input_error(_: Request, error: InputError) -> JSONResponse:
        status = error.status if isinstance(error, RequestError) else HTTPStatus.UNPROCESSABLE_ENTITY
        return problem_response(status, str(error))

    @app.exception_handler(ThrottledError)
    def handle_throttled_login(_: Request, error: ThrottledError) -> JSONResponse:
        seconds = ceil(error.wait.total_seconds())
        detail = f"there were too many wrong passwords; try again in {ceil(seconds / 60)} min"
        return problem_response(HTTPStatus.TOO_MANY_REQUESTS, detail, {"Retry-After": str(seconds)})

    @app.exception_handler(RequestValidationError)
    def handle_invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = [_to_field_error(each) for each in error.errors()[:10]]
        return problem_response(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(map(str, errors)), errors=errors)

    @app.exception_handler(HTTPException)
    def handle_http_error(_: Request, error: HTTPException) -> JSONResponse:
        return problem_response(error.status_code, error.detail, error.headers)

    def handle_transient_error(_: Request, error: Exception) -> JSONResponse:
        if (cause := transient_cause(error)) is None:
            raise error
        log.warning("A request was refused: %s (%s).", cause, type(error).__name__)
        return problem_response(
            HTTPStatus.SERVICE_UNAVAILABLE, f"{cause}; try again soon", {"Retry-After": "5"}
        )

    for kind in TRANSIENT_ERRORS:
        app.add_exception_handler(kind, handle_transient_error)

    @app.exception_handler(Exception)
    def handle_unexpected_error(_: Request, error: Exception) -> JSONResponse:
        return problem_response(HTTPStatus.INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")


# Our message for each of pydantic's types of error. The error's context fills the braces.
_MESSAGES = {
    "missing": "a value is needed",
    "extra_forbidden": "there is no such field",
    "json_invalid": "the request is not valid JSON",
    "string_too_short": "give at least {min_length} characters",
    "string_too_long": "give at most {max_length} characters",
    "string_pattern_mismatch": "the text holds a character that is not allowed here",
    "greater_than": "give a number above {gt}",
    "greater_than_equal": "give a number of at least {ge}",
    "less_than": "give a number below {lt}",
    "less_than_equal": "give a number of at most {le}",
    "finite_number": "give a finite number",
    "literal_error": "choose {expected}",
    "enum": "choose {expected}",
    "value_error": "{error}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "give a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "give a number"),
    **dict.fromkeys(("url_parsing", "url_scheme"), "give an address that starts with http:// or https://"),
}


def _to_field_error(error: Mapping[str, Any]) -> FieldError:
    # The first step says only whether the field is in the body, the query or the path.
    path = () if error["type"] == "json_invalid" else error["loc"][1:]
    return FieldError(field=".".join(map(str, path)), detail=_reword(error))


def _reword(error: Mapping[str, Any]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "string_too_short" and context["min_length"] == 1:
        return "write something here; spaces alone do not count"
    if kind in _MESSAGES:
        return _MESSAGES[kind].format_map(context)
    message: str = error["msg"]
    return message.replace("Input should", "the value should", 1)
