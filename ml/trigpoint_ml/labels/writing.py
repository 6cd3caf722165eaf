"""Writing tables that are safe to open in a spreadsheet."""

import csv
import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO
from uuid import uuid4

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.labels.formulas import escape


def write_table(
    target: Path | TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ","
) -> None:
    """None is an empty cell, and booleans are true and false. A file is replaced whole or not at all."""
    if not isinstance(target, Path):
        _write(target, chain([columns], rows), delimiter)
        return
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
            with target.open("w", encoding="utf-8", newline="") as file:
                _write(file, chain([columns], rows), delimiter)
        else:
            _replace(target.resolve(), chain([columns], rows), delimiter)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error


def _replace(path: Path, rows: Iterable[Sequence[object]], delimiter: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            _write(file, rows, delimiter)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
