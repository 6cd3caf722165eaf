"""Errors for input that a user can correct."""

from collections.abc import Sequence

_PROBLEMS_SHOWN = 10


class InputError(ValueError):
    """Bad input. The message names the file, the line where there is one, and the cause."""


class TooFewLabelsError(InputError):
    """There are too few labels. A retry fails again until there are more."""


def raise_if_any(problems: Sequence[str]) -> None:
    """Raise one `InputError` for all the problems, so that a user can correct several in one pass."""
    if not problems:
        return
    lines = list(problems[:_PROBLEMS_SHOWN])
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - _PROBLEMS_SHOWN} more")
    raise InputError("\n".join(lines))
