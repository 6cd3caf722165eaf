"""Read other tools' JSON into pydantic models, with errors that say where and why."""

import json
from typing import Annotated, Any, TypeVar

from pydantic import AllowInfNan, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from trigpoint_ml.errors import InputError, raise_if_any

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)

Many = Annotated[list[T], Field(fail_fast=True)]
"""A list whose validation stops at the first bad item."""
ImageSide = Annotated[int, Field(ge=0, le=1_000_000)]
"""An image's width or height. Some tools write 0 where they do not know it."""
Coordinate = Annotated[float, AllowInfNan()] | None
"""For a missing coordinate, Python writes NaN and other languages write null."""


class ForeignRecord(BaseModel):
    """The part of another tool's JSON that Trigpoint reads. Other keys are ignored."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


def parse_json(text: str, source: str) -> Any:
    """pydantic's parser rejects nesting beyond 200 levels, where Python's would overflow the stack."""
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}") from error


def validate_json(data: Any, model: type[R], source: str) -> R:
    """Tools write JSON on one line, so an error gives a path such as `images[0].id` and no line."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise_if_any([f"{source}{_place(each['loc'])}: {_cause(each['msg'])}" for each in error.errors()])
        raise


def format_json(data: object) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def _place(location: tuple[int | str, ...]) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return f", {path.removeprefix('.')}" if path else ""


def _cause(message: str) -> str:
    cause = message.removeprefix("Input ").partition(" or instance of ")[0]
    return "is missing" if cause == "Field required" else cause
