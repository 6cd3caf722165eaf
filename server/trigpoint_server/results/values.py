"""Text made to fit DICOM's value representations (PS3.5, section 6.2)."""

import re
from datetime import date

_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?")


def line(text: str, longest: int = 64) -> str:
    """A backslash would split the value in two. Cut by bytes, which is how many receivers count."""
    plain = "".join(each if each.isprintable() and each != "\\" else " " for each in text)
    return plain.encode()[:longest].decode(errors="ignore").strip()


def paragraph(text: str) -> str:
    return "\r\n".join("".join(c if c.isprintable() else " " for c in row) for row in text.splitlines())


def person(name: str) -> str:
    """An account's name, whole, as the family name: nothing tells which part is which."""
    return line(re.sub(r"[\^=]", " ", name), 63) + "^"


def valid_date(text: str) -> str:
    """Empty for what is no date. Old scanners write 2024.01.31."""
    digits = re.sub(r"[.-]", "", text)
    try:
        return digits if len(digits) == 8 and digits.isdecimal() and date.fromisoformat(digits) else ""
    except ValueError:
        return ""


def valid_time(text: str) -> str:
    digits = text.replace(":", "")
    return digits if _TIME.fullmatch(digits) else ""
