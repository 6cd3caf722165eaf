"""Text that a spreadsheet would run as a formula is written after an apostrophe, and read without it."""

import re

from trigpoint_ml.labels.numbers import is_plain_number

# Text that has the apostrophes already gets one more, so that reading undoes exactly what writing did.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def escape(cell: str) -> str:
    return f"'{cell}" if _looks_like_formula(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def _looks_like_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not is_plain_number(cell)
