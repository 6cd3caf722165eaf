"""Labels as the ISBI 2015 download has them: a folder a rater, a file NNN.txt an image, a line a point."""

import re
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.cells import format_number, is_missing, parse_number
from trigpoint_ml.files.output import FolderContent, build_folder
from trigpoint_ml.geometry import Point
from trigpoint_ml.labels.documents import Document
from trigpoint_ml.labels.image_files import without_ending
from trigpoint_ml.labels.label import Label, group_by_frame_and_rater, point_or_gap
from trigpoint_ml.labels.landmark_names import names_by_order
from trigpoint_ml.protocols.protocol import Protocol

_CLASS_CODE = re.compile(r"[0-9]+")


def read_isbi(document: Document, protocol: Protocol | None) -> list[Label]:
    numbered = enumerate(document.text.splitlines(), start=1)
    lines = [
        (f"{document.called}, line {n}", text) for n, line in numbered if (text := line.strip().rstrip(",;"))
    ]
    while lines and _CLASS_CODE.fullmatch(lines[-1][1]):
        lines.pop()
    points = [(origin, _point(text, origin)) for origin, text in lines]
    names = names_by_order(len(points), protocol, document.called)
    rater = (document.root.resolve() / document.name if document.root else document.name).parent.name
    return [
        Label(f"{document.name.stem}.bmp", name, point, origin, rater=rater or None)
        for name, (origin, point) in zip(names, points, strict=True)
    ]


def write_isbi(labels: Sequence[Label], names: Sequence[str], warn: Callable[[str], None]) -> FolderContent:
    """The format has no status and no gaps, so only a person's full sets of points are written."""
    files, left_out = [], []
    for own in group_by_frame_and_rater(labels):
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
        warn(f"isbi holds only a person's full sets of points. Left out: {len(left_out)}. {left_out[0]}.")
    return build_folder(files)


def _point(text: str, origin: str) -> Point | None:
    delimiter = next((each for each in ";\t," if each in text), None)
    cells = (cell.strip(' "') for cell in text.split(delimiter))
    try:
        x, y = (None if is_missing(cell) else parse_number(cell, delimiter == ";") for cell in cells)
    except ValueError:
        raise InputError(f"{origin}: expected a point such as 835,996, not {text[:60]!r}") from None
    return point_or_gap(x, y)
