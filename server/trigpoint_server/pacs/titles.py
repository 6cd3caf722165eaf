"""Application entity titles."""

from typing import Annotated

from pydantic import AfterValidator

OWN_TITLE = "TRIGPOINT"


def _title(text: str) -> str:
    title = text.strip(" ")
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title has 1 to 16 ASCII characters, and no backslash")
    return title


AeTitle = Annotated[str, AfterValidator(_title)]
