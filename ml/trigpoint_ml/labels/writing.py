"""Writing tables that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from trigpoint_ml.labels.formulas import escape
from trigpoint_ml.labels.saving import replacing


def write_table(
    target: Path | TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> None:
    """None is an empty cell, and booleans are true and false. A file is replaced whole or not at all."""
    with replacing(target) if isinstance(target, Path) else nullcontext(target) as file:
        _write(file, chain([columns], rows), delimiter)


def table_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO(newline="")
    write_table(text, columns, rows)
    return text.getvalue()


def _write(file: TextIO, rows: Iterable[Sequence[object]], delimiter: str) -> None:
    plain = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    quoted = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_cell(value) for value in row]
        # csv quotes only its own line terminator, but a bare carriage return ends a line as well.
        (quoted if any("\r" in cell for cell in cells) else plain).writerow(cells)


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return "" if value is None else escape(str(value))
