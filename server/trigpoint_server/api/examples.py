"""Examples of request and response bodies, built from their schemas and the values in examples.yaml."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

_UNSET: Any = object()
_TIME = "2025-03-01T09:30:00Z"
_EMPTY = {"boolean": False, "integer": 0, "number": 0}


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
        if given is not _UNSET and len(choices) - is_nullable > 1:
            return given
        if "properties" in first:
            return self._build_object(name, first, {} if given is _UNSET else given)
        if kind == "object":
            entries, each = {} if given is _UNSET else given, first.get("additionalProperties")
            return (
                {key: self.build(each, value) for key, value in entries.items()}
                if each is not True
                else entries
            )
        if "items" in first:
            default = [_UNSET] if "$ref" in first["items"] else []
            return [self.build(first["items"], each) for each in (default if given is _UNSET else given)]
        if given is not _UNSET:
            return given
        # A text that examples.yaml lacks becomes null, which the test of the examples reports.
        return _TIME if first.get("format") == "date-time" else first.get("enum", [_EMPTY.get(kind)])[0]

    def _build_object(self, name: str, schema: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        # FastAPI adds -Input and -Output where a model has two schemas.
        given = {**self.values["schemas"].get(name.partition("-")[0], {}), **given}
        return {
            field: self.build(each, given.get(field, _UNSET), field)
            for field, each in schema["properties"].items()
            if field in given or field in schema.get("required", ())
        }
