"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from trigpoint_ml.errors import InputError
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.transient_errors import TRANSIENT_ERRORS, transient_cause

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


# JOINED: Why a request's fields were refused, in words that a page can show beside each field.


class FieldError(ResponseSchema):
    field: str
    """Its path in the body, with dots, or the parameter's name. Empty for the body as a whole."""
    detail: str

    def __str__(self) -> str:
        return f"{self.field}: {self.detail}" if self.field else self.detail


class Problem(ResponseSchema):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError]
    """The fields at fault, where the request itself was malformed."""


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: Sequence[FieldError] = ()
) -> JSONResponse:
    if status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=list(errors))
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def refused(_: Request, error: InputError) -> JSONResponse:
        status = error.status if isinstance(error, RequestError) else HTTPStatus.UNPROCESSABLE_ENTITY
        return problem(status, str(error))

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = [field_error(each) for each in error.errors()[:10]]
        return problem(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(map(str, errors)), errors=errors)

    @app.exception_handler(HTTPException)
    def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    def interrupted(_: Request, error: Exception) -> JSONResponse:
        if (cause := transient_cause(error)) is None:
            raise error
        log.warning("A request was refused: %s (%s).", cause, type(error).__name__)
        return problem(HTTPStatus.SERVICE_UNAVAILABLE, f"{cause}; try again soon", {"Retry-After": "5"})

    for kind in TRANSIENT_ERRORS:
        app.add_exception_handler(kind, interrupted)

    @app.exception_handler(Exception)
    def unexpected(_: Request, error: Exception) -> JSONResponse:
        return problem(HTTPStatus.INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")


# By pydantic's type of error, whose context fills the braces.
_WORDS = {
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


def field_error(error: Mapping[str, Any]) -> FieldError:
    """Rewords one of pydantic's errors."""
    # The first step says only whether the field is in the body, the query or the path.
    path = () if error["type"] == "json_invalid" else error["loc"][1:]
    return FieldError(field=".".join(map(str, path)), detail=_words(error))


def _words(error: Mapping[str, Any]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "string_too_short" and context["min_length"] == 1:
        return "write something here; spaces alone do not count"
    if kind in _WORDS:
        return _WORDS[kind].format_map(context)
    message: str = error["msg"]
    return message.replace("Input should", "the value should", 1)
