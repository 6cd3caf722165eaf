"""Labels as the ISBI 2015 download has them: a folder a rater, a file NNN.txt an image, a line a point."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.grouping import by_frame_and_rater
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.matching import without_ending
from trigpoint_ml.labels.naming import default_order, require_all
from trigpoint_ml.labels.numbers import format_number, parse_number
from trigpoint_ml.labels.saving import Folder, folder_of
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.text_files import read_text

_MAX_FILE_MB = 1
_NUMBERED = re.compile(r"[0-9]+\.txt", re.IGNORECASE)
_FIRST_POINT = re.compile(r'\s*"?-?[0-9][0-9.,]{0,20}[ ,;\t"]{1,9}-?[0-9][0-9.,]{0,20}[ ,;\t"]*[\r\n]')
_CLASS_CODE = re.compile(r"[0-9]+")


def is_isbi_file(path: Path) -> bool:
    """Named by a number, as in the download, or else a text file that begins with a point."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_NUMBERED.fullmatch(path.name) or _FIRST_POINT.match(file.read(200) + "\n"))


def read_isbi(files: Iterable[Path], protocol: Protocol | None) -> list[Label]:
    names = default_order(protocol)
    labels, problems = [], []
    for file in files:
        try:
            labels += _read_file(file, names)
        except InputError as error:
            problems.append(str(error))
    refuse_if_any(problems)
    return labels


def write_isbi(labels: Sequence[Label], names: Sequence[str], warn: Callable[[str], None]) -> Folder:
    """The format has no status and no gaps, so only a person's full sets of points are written."""
    files, left_out = [], []
    for own in by_frame_and_rater(labels):
        first = own[0]
        if first.frame > 1:
            raise InputError(f"{first.origin}: isbi has no frames, and this is frame {first.frame}")
        points = {each.landmark: each.point for each in own if each.point and each.status.is_human_point}
        if missing := [name for name in names if name not in points]:
            left_out.append(f"{first.image} has no person's point for {missing[0]}")
            continue
        lines = (",".join(map(format_number, points[name])) + "\n" for name in names)
        stem = without_ending(PureWindowsPath(first.image).name)
        files.append(((first.rater or "", f"{stem}.txt"), "".join(lines)))
    if not files:
        raise InputError(f"isbi holds only a person's full sets of points, and there is none: {left_out[0]}")
    if left_out:
        warn(f"isbi holds only a person's full sets of points. {len(left_out)} are left out: {left_out[0]}.")
    return folder_of(files)


def _read_file(file: Path, names: Sequence[str]) -> list[Label]:
    numbered = enumerate(read_text(file, _MAX_FILE_MB).splitlines(), start=1)
    lines = [(f"{file}, line {n}", text) for n, line in numbered if (text := line.strip().rstrip(",;"))]
    while lines and _CLASS_CODE.fullmatch(lines[-1][1]):
        lines.pop()
    points = [(origin, _point(text, origin)) for origin, text in lines]
    require_all(len(points), names, str(file))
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
