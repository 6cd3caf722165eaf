"""YAML files that people write, read into pydantic models, with errors that say where and why."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.files.text import read_text

T = TypeVar("T", bound=BaseModel)
Location = Sequence[str | int]

MAX_YAML_MB = 1

_PERHAPS_MISSPELT, _SURELY_MISSPELT = 0.6, 0.8


def read_yaml(path: Path, model: type[T]) -> T:
    return validate(load_mapping(path), model, str(path), lines_from=path)


def load_mapping(path: Path) -> dict[str, Any]:
    """The file's keys and values; none for an empty file."""
    try:
        data = yaml.load(read_text(path, MAX_YAML_MB), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}{_syntax_advice(error)}") from error
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:  # ValueError: a date such as 2024-13-01
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from error
    if not isinstance(data, dict | None):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return data or {}


def validate(data: Mapping[str, Any], model: type[T], source: str, lines_from: Path | None = None) -> T:
    """`source` names the data in messages, and `lines_from` is the file in which to look its keys up."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        root = yaml.compose(read_text(lines_from, MAX_YAML_MB), yaml.SafeLoader) if lines_from else None
        # Each is set against all the others, so their number needs a limit.
        details = error.errors()[:1000]
        raise_if_any(
            [
                f"{source}{_line(root, detail['loc'])}: {_key(data, detail)}{_cause(model, detail)}"
                for detail in details
                if not _follows_from_another(detail, details)
            ]
        )
        raise


class _Loader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys without a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is given twice", key.start_mark)
            seen.add(str(key.value))
        return node

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        """010 is ten, as in YAML 1.2, and not eight."""
        return int(node.value) if node.value.isdecimal() else super().construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)


def _syntax_advice(error: yaml.MarkedYAMLError) -> str:
    """The two usual slips are invisible in an editor."""
    text = error.problem_mark.buffer or "" if error.problem_mark else ""
    if "'\\t'" in str(error.problem):
        return "; indent with spaces, not tabs"
    return "; replace the file's no-break spaces with plain ones" if "\N{NO-BREAK SPACE}" in text else ""


def _follows_from_another(detail: ErrorDetails, details: Sequence[ErrorDetails]) -> bool:
    """Pydantic also calls a list too short when its items are only wrong."""
    own = detail["loc"]
    return any(other["loc"] != own and other["loc"][: len(own)] == own for other in details)


def _line(node: yaml.Node | None, location: Location) -> str:
    line = ""
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    node, line = value, f", line {key.start_mark.line + 1}"
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = f", line {node.start_mark.line + 1}"
    return line


def _key(data: Any, detail: ErrorDetails) -> str:
    """The keys that lead to the fault, less those that pydantic makes up for the members of a union."""
    steps = []
    for depth, part in enumerate(detail["loc"], start=1):
        is_missing = detail["type"] == "missing" and depth == len(detail["loc"])
        if isinstance(data, Mapping) and (part in data or is_missing):
            steps.append(f".{part}")
            data = data.get(part)
        elif isinstance(data, list) and isinstance(part, int) and part < len(data):
            steps.append(f"[{part + 1}]")
            data = data[part]
    return "".join(steps).removeprefix(".") + ": " if steps else ""


def _cause(model: type[BaseModel], detail: ErrorDetails) -> str:
    match detail["type"]:
        case "extra_forbidden":
            *parents, key = detail["loc"]
            return f"unknown key; {_advice(model, parents, str(key).lower())}"
        case "literal_error" if isinstance(detail["input"], str):
            allowed = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
            if nearest := _nearest(detail["input"].lower(), allowed):
                return (
                    f"unknown value {detail['input']!r}; did you mean {nearest!r}? Use {', '.join(allowed)}"
                )
        case "model_type":
            return "should hold lines of the form 'key: value', indented under it"
        case "missing":
            return "a value is missing"
        case "value_error":
            return str(detail["ctx"]["error"])
        case "tuple_type":
            return "should be a list, such as [first, second]"
        case "string_type" if isinstance(detail["input"], bool):
            return "should be text; put yes, no, on and off in quotes"
    found = "" if isinstance(detail["input"], dict | list) else f", not {detail['input']!r}"
    return detail["msg"].removeprefix("Input ") + found


def _advice(model: type[BaseModel], parents: Location, key: str) -> str:
    """A key may be misspelt, or right but indented under the wrong section."""
    beside, top = _keys_at(model, parents), _keys_at(model, [])
    homes = [f"under {section}" for section in top if key in _keys_at(model, [section])]
    homes += ["at the top, not indented"] if key in top else []
    if nearest := _nearest(key, beside, _SURELY_MISSPELT if homes else _PERHAPS_MISSPELT):
        return f"did you mean {nearest!r}?"
    return f"it belongs {' or '.join(homes)}" if homes else f"use {', '.join(beside)}"


def _nearest(word: str, choices: Sequence[str], likeness: float = _PERHAPS_MISSPELT) -> str | None:
    """By spelling, or else by a word in common, as learning_rate has with rate."""
    sharing = (each for each in choices if set(re.split("[-_ ]", each)) & set(re.split("[-_ ]", word)))
    return next(iter(get_close_matches(word, choices, 1, likeness) or sharing), None)


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    models = [model]
    for part in location:
        if fields := [each.model_fields[str(part)] for each in models if part in each.model_fields]:
            models = [inner for field in fields for inner in _models_in(field.annotation)]
    return list(dict.fromkeys(key for each in models for key in each.model_fields))


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
