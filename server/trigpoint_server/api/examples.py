"""Examples of request and response bodies, built from their schemas and the values in examples.yaml."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

_UNSET: Any = object()
_TIME = "2025-03-01T09:30:00Z"
_EMPTY: dict[str | None, Any] = {"boolean": False, "integer": 0, "number": 0, "object": {}, "array": []}


class ExampleBuilder:
    def __init__(self, schemas: dict[str, Any]) -> None:
        """`schemas` are those of an OpenAPI document, by name."""
        self._schemas = schemas
        self.values = YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))

    def build(self, schema: dict[str, Any], given: Any = _UNSET, field: str = "") -> Any:
        """Returns a value for `schema`. `given` is that value, or for an object some of its fields."""
        choices = schema.get("anyOf") or schema.get("oneOf") or [schema]
        name = choices[0].get("$ref", "").rpartition("/")[2]
        first = self._schemas.get(name, choices[0])
        is_nullable, kind = {"type": "null"} in choices, first.get("type")
        if given is _UNSET and kind not in ("object", "array"):
            given = self.values["fields"].get(field, schema.get("default", _UNSET))
        if given is None or (given is _UNSET and is_nullable):
            return None
        if given is _UNSET:
            given = _default_value(first)
        if len(choices) - is_nullable > 1:  # A member of a union is written out whole.
            return given
        if "properties" in first:
            return self._build_object(name, first, given)
        if isinstance(each := first.get("additionalProperties"), dict):
            return {key: self.build(each, value) for key, value in given.items()}
        if "items" in first:
            return [self.build(first["items"], item) for item in given]
        return given

    def _build_object(self, name: str, schema: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        # FastAPI adds -Input and -Output where a model has two schemas.
        given = {**self.values["schemas"].get(name.partition("-")[0], {}), **given}
        return {
            field: self.build(each, given.get(field, _UNSET), field)
            for field, each in schema["properties"].items()
            if field in given or field in schema.get("required", ())
        }


def _default_value(schema: dict[str, Any]) -> Any:
    if "$ref" in schema.get("items", ()):
        return [_UNSET]
    if schema.get("format") == "date-time":
        return _TIME
    # A text that examples.yaml lacks becomes null, which the test of the examples reports.
    return schema["enum"][0] if "enum" in schema else _EMPTY.get(schema.get("type"))
