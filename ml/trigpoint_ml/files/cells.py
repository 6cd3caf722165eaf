"""The cells of a table: numbers as spreadsheets write them, and text that must not run as a formula."""

import re
from collections import Counter
from collections.abc import Iterable

# JOINED: Numbers as spreadsheets write them, with a decimal point or a decimal comma.


_PLAIN = re.compile(r"[+-]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I | re.A)
_TWO_READINGS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'\u2019\s])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}


def is_missing(text: str) -> bool:
    """An empty cell, or what a program writes in its place."""
    return text.lower() in _NO_NUMBER


def _is_plain_number(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def uses_decimal_comma(cells: Iterable[str], otherwise: bool) -> bool:
    """The cells that have only one reading decide, where there are any."""
    marks = Counter(_certain_mark(cell) for cell in cells if "," in cell or "." in cell)
    return otherwise if marks[","] == marks["."] else marks[","] > marks["."]


def parse_number(text: str, decimal_comma: bool) -> float:
    """Raises ValueError with the cause, also for 1,234 where the comma is not the decimal mark."""
    plain = text.replace("\N{MINUS SIGN}", "-")
    doubt = _TWO_READINGS.fullmatch(plain)
    if doubt and (doubt[1] == ",") != decimal_comma:
        whole, fraction = plain.replace(doubt[1], ""), plain.replace(doubt[1], "," if decimal_comma else ".")
        raise ValueError(f"{text!r} can be read two ways; write {whole} or {fraction}")
    if _is_plain_number(plain):
        return float(plain.replace(",", "."))
    if grouped := _GROUPED.fullmatch(plain):
        return float(plain.replace(grouped[1], "").replace(",", "."))
    raise ValueError(f"{text!r} is not a number")


def format_number(number: float) -> str:
    """To four decimals, and never three, which a spreadsheet with decimal commas takes for thousands."""
    short = f"{number:z.4f}".rstrip("0").rstrip(".")
    return f"{short}0" if _TWO_READINGS.fullmatch(short) else short


def _certain_mark(cell: str) -> str | None:
    if _is_plain_number(cell) and not _TWO_READINGS.fullmatch(cell):
        return "," if "," in cell else "."
    grouped = _GROUPED.fullmatch(cell)
    return grouped[3][0] if grouped and grouped[3] else None


# JOINED: Text that a spreadsheet would run as a formula is written after an apostrophe, and read without
# it.


# Text that has the apostrophes already gets one more, so that reading undoes exactly what writing did.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if _looks_like_formula(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def _looks_like_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not _is_plain_number(cell)
