"""Match the names of landmarks and columns in any spelling."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

_SEPARATORS = re.compile(r"[\s_\-\u2010-\u2015]+")


def normalise(text: str) -> str:
    """Return lower case with one underscore between words: 'Soft  Pogonion' becomes 'soft_pogonion'."""
    return _SEPARATORS.sub("_", unicodedata.normalize("NFC", text).casefold()).strip("_")


def unknown_landmark(text: str, names: Sequence[str]) -> str:
    """Return the message for a name that is not among `names`, with the nearest one as a hint."""
    spellings = {normalise(name): name for name in names}
    nearest = get_close_matches(normalise(text), spellings, n=1)
    advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else f"use one of {', '.join(names)}"
    return f"unknown landmark {text!r}; {advice}"
