"""The base classes and common fields of request and response bodies.

The docstring under a field becomes its description in the API reference.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

# PostgreSQL stores no NUL.
OptionalText = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]*$")
]
Text = Annotated[OptionalText, StringConstraints(min_length=1)]
RowId = Annotated[int, Field(ge=0, lt=2**31)]


class RequestSchema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


class ResponseSchema(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )
