"""The error for input that a user can mend."""

from collections.abc import Sequence

_PROBLEMS_SHOWN = 10


class InputError(ValueError):
    """Bad input. The message names the file, the line where there is one, and the cause."""


class TooFewLabelsError(InputError):
    """The same work would fail again, for as long as it has the same labels."""


def raise_if_any(problems: Sequence[str]) -> None:
    """Report problems together, so that a file need not be mended one line a run."""
    if not problems:
        return
    lines = list(problems[:_PROBLEMS_SHOWN])
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - _PROBLEMS_SHOWN} more")
    raise InputError("\n".join(lines))
