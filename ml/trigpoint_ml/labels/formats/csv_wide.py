"""Labels in the format `csv-wide`: one row for each image and rater, and a column for each coordinate."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from trigpoint_ml.files.tables import TableRow, column_key, format_table, parse_table, read_column_names
from trigpoint_ml.labels.formats import csv
from trigpoint_ml.labels.formats.csv import Visibility
from trigpoint_ml.labels.label import Label, Status, group_by_frame_and_rater
from trigpoint_ml.labels.landmark_names import names_by_order
from trigpoint_ml.names import normalise
from trigpoint_ml.protocols.protocol import Protocol

_IMAGE_COLUMNS = ("image", "image_name", "image_path", "image_id", "file", "file_name")
# The first that fits counts: sella_x, sella.x, sella (x); x_sella; x1, SellaX.
_COORDINATES = (
    re.compile(r"(?P<name>.*[^_.])[_.]\(?(?P<axis>[xy])\)?"),
    re.compile(r"(?P<axis>[xy])[_.](?P<name>.+)"),
    re.compile(r"(?P<axis>[xy])(?P<name>[0-9]+)"),
)
_RUN_TOGETHER = re.compile(r"(?P<name>.+)(?P<axis>[xy])")
_UNIT = re.compile(r"_?[(\[]?(px|pixels)[)\]]?$")


@dataclass(frozen=True)
class _Columns:
    x: str
    y: str
    status: str
    visibility: str | None


def is_wide(text: str) -> bool:
    cells = _header(text)
    return "landmark" not in map(column_key, cells) and any(len(axes) > 1 for axes in _axes(cells).values())


def read_wide(text: str, source: str, protocol: Protocol | None, warn: Callable[[str], None]) -> list[Label]:
    cells = _header(text)
    keys = set(map(column_key, cells))
    image = next((name for name in _IMAGE_COLUMNS if column_key(name) in keys), "image")
    axes = _axes(cells)
    # Requiring both of each pair has the table name the line of one that is missing.
    columns = {
        name: _Columns(
            own.get("x", f"{name}_x"), own.get("y", f"{name}_y"), f"{name}_status", _visibility(name, keys)
        )
        for name, own in axes.items()
    }
    table = parse_table(text, source, [image, *(c for each in columns.values() for c in (each.x, each.y))])
    if _are_only_numbered(list(columns), protocol):
        names = names_by_order(len(columns), protocol, source)
        columns = dict(zip(names, (columns[key] for key in sorted(columns, key=int)), strict=True))
    csv.warn_of_unread_columns(
        table, [image, *(c for each in columns.values() for c in astuple(each) if c)], source, warn
    )
    flags = Visibility.of(table, [each.visibility for each in columns.values() if each.visibility])
    return csv.read_rows(table, lambda row: _labels(row, image, columns, flags))


def write_wide(labels: Sequence[Label], names: Sequence[str]) -> str:
    optional = csv.optional_columns(labels)
    suffixes = ("x", "y", "status") if csv.needs_status(labels) else ("x", "y")
    rows = []
    for own in group_by_frame_and_rater(labels):
        row = [own[0].image, *csv.optional_cells(own, optional)]
        for label in map({label.landmark: label for label in own}.get, names):
            row += [*csv.point_cells(label), label.status if label else None][: len(suffixes)]
        rows.append(row)
    return format_table(
        ["image", *optional, *(f"{name}_{each}" for name in names for each in suffixes)], rows
    )


def _header(text: str) -> list[str]:
    return read_column_names(text, (*csv.COLUMNS, *_IMAGE_COLUMNS))


def _axes(cells: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each landmark, its column by axis."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    plain = {cell: _UNIT.sub("", normalise(cell)) for cell in cells}
    spellings = set(plain.values())
    for cell, text in plain.items():
        match = next(filter(None, (pattern.fullmatch(text) for pattern in _COORDINATES)), None)
        if not match and {f"{text[:-1]}x", f"{text[:-1]}y"} <= spellings:  # which `study` and `sex` are not
            match = _RUN_TOGETHER.fullmatch(text)
        if match and match["name"] != "spacing" and not text.endswith("_status"):
            found[match["name"]].setdefault(match["axis"], cell)
    return found


def _visibility(landmark: str, keys: Container[str]) -> str | None:
    """Named as the coordinates are: sella_visible, v_sella, v1."""
    names = (name for word in csv.NAMES for name in (f"{landmark}_{word}", f"{word}_{landmark}"))
    return next((name for name in names if column_key(name) in keys), None)


def _are_only_numbered(names: Sequence[str], protocol: Protocol | None) -> bool:
    if not protocol or any(map(protocol.find, names)):
        return False
    return any({*names} == {str(first + n) for n in range(len(names))} for first in (0, 1))


def _labels(row: TableRow, image: str, columns: Mapping[str, _Columns], flags: Visibility) -> Iterator[Label]:
    blank = csv.blank_label(row, image)
    for name, own in columns.items():
        status = csv.status_in(row, own.status if row.text(own.status) else "status")
        label = replace(blank, landmark=name, status=status)
        if status is Status.NOT_VISIBLE:
            yield label
        elif row.optional_number(own.x) is not None or row.optional_number(own.y) is not None:
            point = csv.point_in(row, own.x, own.y, own.status)
            yield flags.applied(replace(label, point=point), row, own.visibility)


# JOINED: A table that gives images their spacing or patient, and holds no points.


_FACTS = ("spacing_x", "spacing_y", "patient")


def is_facts_table(text: str) -> bool:
    keys = set(map(column_key, read_column_names(text, (*csv.COLUMNS, *_FACTS))))
    has_points = not keys.isdisjoint(("landmark", "x", "y")) or is_wide(text)
    return "image" in keys and not has_points and not keys.isdisjoint(map(column_key, _FACTS))


def read_facts_table(text: str, source: str, warn: Callable[[str], None]) -> list[Label]:
    """A label with no landmark and no point for each row."""
    table = parse_table(text, source, ["image"])
    csv.warn_of_unread_columns(table, ["image"], source, warn)
    return csv.read_rows(table, lambda row: [replace(csv.blank_label(row, "image"), status=Status.UNCHECKED)])
