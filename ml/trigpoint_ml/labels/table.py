"""The one reader for users' tables, however a spreadsheet saved them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.numbers import parse_number, uses_decimal_comma
from trigpoint_ml.labels.records import Record, column_key, split_records
from trigpoint_ml.labels.text_files import read_text

MAX_TABLE_MB = 100
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}


@dataclass(frozen=True, slots=True)
class Row:
    cells: tuple[str, ...]
    """As written, less the padding; one for each of the table's columns."""
    origin: str
    """The file and line, for messages."""
    _positions: Mapping[str, int] = field(repr=False)
    _decimal_comma: bool = field(repr=False)

    def has(self, column: str) -> bool:
        return column_key(column) in self._positions

    def text(self, column: str) -> str:
        position = self._positions.get(column_key(column))
        return "" if position is None else self.cells[position]

    def number(self, column: str) -> float:
        number = self.optional_number(column)
        if number is None or math.isinf(number):
            found = repr(self.text(column)) if self.text(column) else "an empty cell"
            raise InputError(f"{self.origin}: {column} needs a finite number, not {found}")
        return number

    def optional_number(self, column: str) -> float | None:
        """None for an empty cell, NA or NaN. It may be infinite."""
        text = self.text(column)
        try:
            return None if text.lower() in _NO_NUMBER else parse_number(text, self._decimal_comma)
        except ValueError as error:
            raise InputError(f"{self.origin}: {column}: {error}") from error


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    delimiter: str
    decimal_comma: bool

    def has(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.columns)


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The header is the first line that names the required columns. There may be no rows under it."""
    delimiter, records = split_records(read_text(path, MAX_TABLE_MB), required, str(path))
    if not records:
        raise InputError(f"{path}: the file is empty")
    header = records[0]
    _check_header(header, required, path)
    body = [record for record in records if record.cells != header.cells]  # joined files repeat it
    width = len(header.cells)
    refuse_if_any(
        [
            f"{path}, line {record.line}: {len(record.cells)} cells under {width} column names; "
            f"name every column, and put quotes around a value that holds {delimiter!r}"
            for record in body
            if len(record.cells) > width
        ]
    )
    positions = {column_key(name): position for position, name in enumerate(header.cells) if name}
    comma = uses_decimal_comma((cell for record in body for cell in record.cells), delimiter)
    rows = tuple(
        Row(
            record.cells + ("",) * (width - len(record.cells)),
            f"{path}, line {record.line}",
            positions,
            comma,
        )
        for record in body
    )
    return Table(header.cells, rows, delimiter, comma)


def _check_header(header: Record, required: Sequence[str], path: Path) -> None:
    origin = f"{path}, line {header.line}"
    counts = Counter(column_key(name) for name in header.cells if name)
    if absent := [name for name in required if column_key(name) not in counts]:
        found = ", ".join(map(repr, header.cells))[:400]
        raise InputError(f"{origin}: no column named {' or '.join(map(repr, absent))}; the line has {found}")
    if repeated := [name for name in header.cells if counts[column_key(name)] > 1]:
        raise InputError(f"{origin}: two columns are named {repeated[0]!r}; rename or remove one")
