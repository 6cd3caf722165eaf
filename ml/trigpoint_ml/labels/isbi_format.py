"""Labels as the ISBI 2015 download has them: a folder a rater, a file NNN.txt an image, a line a point."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.numbers import parse_number
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.text_files import read_text

_MAX_FILE_MB = 1
_FILE_NAME = re.compile(r"[0-9]+\.txt", re.IGNORECASE)
_CLASS_CODE = re.compile(r"[0-9]+")


def is_isbi_file(path: Path) -> bool:
    return _FILE_NAME.fullmatch(path.name) is not None


def read_isbi_labels(path: Path, protocol: Protocol) -> list[Label]:
    """`path` is the download's root, one rater's folder or one file."""
    files = sorted(filter(is_isbi_file, path.rglob("*"))) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: the folder holds no ISBI files such as 001.txt; for CSV, name the file")
    labels, problems = [], []
    for file in files:
        try:
            labels += _read_file(file, protocol.names)
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)
    return labels


def _read_file(file: Path, names: Sequence[str]) -> list[Label]:
    numbered = enumerate(read_text(file, _MAX_FILE_MB).splitlines(), start=1)
    lines = [(f"{file}, line {n}", text) for n, line in numbered if (text := line.strip().rstrip(",;"))]
    while lines and _CLASS_CODE.fullmatch(lines[-1][1]):
        lines.pop()
    points = [(origin, _point(text, origin)) for origin, text in lines]
    if len(points) != len(names):  # only their order names the points, so one too few renames the rest
        raise InputError(f"{file}: {len(points)} points, but the protocol has {len(names)} landmarks")
    rater = file.parent.resolve().name
    return [
        Label(f"{file.stem}.bmp", name, point, origin, rater=rater)
        for name, (origin, point) in zip(names, points, strict=True)
    ]


def _point(text: str, origin: str) -> tuple[float, float]:
    delimiter = next((each for each in ";\t," if each in text), None)
    try:
        x, y = (parse_number(cell.strip(' "'), delimiter == ";") for cell in text.split(delimiter))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x) or not math.isfinite(y):
        raise InputError(f"{origin}: expected a point such as 835,996, not {text[:60]!r}")
    return x, y
