"""3D Slicer's lists of points, as `.mrk.json` and the older `.fcsv` hold them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from trigpoint_ml.errors import InputError
from trigpoint_ml.labels.image_facts import ImageFacts
from trigpoint_ml.labels.json_files import Foreign, Length, Many, validated
from trigpoint_ml.labels.label import Status
from trigpoint_ml.labels.slicer.grid import Grid, Vector
from trigpoint_ml.protocols.names import normalise

System = Literal["LPS", "RAS"]

_MILLIMETRES = {"mm": 1.0, "um": 0.001}
_FCSV_SYSTEM = re.compile(r"#\s*CoordinateSystem\s*=\s*(\w*)")
_FCSV_SYSTEMS: dict[str, System] = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_FCSV_LABEL = 11
_FCSV_STATES = {"0": "undefined", "1": "preview", "2": "defined", "3": "missing"}


class Provenance(ImageFacts):
    """What Trigpoint adds to the files that it writes. Slicer drops it on saving."""

    image: str = Field(min_length=1)
    width: Length | None = None
    height: Length | None = None
    rater: str | None = None
    grid: Grid


@dataclass(frozen=True)
class Mark:
    name: str
    position: Vector | None
    """In LPS and mm. None where the point was skipped as missing."""
    status: Status
    origin: str


@dataclass(frozen=True)
class Markups:
    marks: list[Mark]
    provenance: Provenance | None = None


class _ControlPoint(Foreign):
    label: str = ""
    description: str = ""
    position: Annotated[Vector | None, BeforeValidator(lambda value: value or None)] = None
    state: Literal["defined", "undefined", "preview", "missing"] = Field("defined", alias="positionStatus")

    @property
    def is_decided(self) -> bool:
        return self.state in ("defined", "missing")


class _Markup(Foreign):
    type: str = "Fiducial"
    system: System = Field("LPS", alias="coordinateSystem")
    # Also given as a DICOM code, whose first item is the unit.
    unit: Annotated[
        Literal["mm", "um"],
        BeforeValidator(lambda value: value[0] if value and isinstance(value, list) else value),
    ] = Field("mm", alias="coordinateUnits")
    points: Many[_ControlPoint] = Field([], alias="controlPoints")


class _File(Foreign):
    markups: Many[_Markup]
    trigpoint: Provenance | None = None


def is_markups(data: Any) -> bool:
    return isinstance(data, dict) and "markups" in data


def is_fcsv(text: str) -> bool:
    return text.lstrip('"\r\n ').startswith("# Markups fiducial file")


def parse_markups(data: Any, source: str) -> Markups:
    """Lines, angles and curves hold no landmarks."""
    file = validated(data, _File, source)
    marks = (
        _mark(point, markup, f"{source}, markups[{m}].controlPoints[{p}]")
        for m, markup in enumerate(file.markups)
        for p, point in enumerate(markup.points)
        if markup.type == "Fiducial" and point.is_decided
    )
    return Markups(list(marks), file.trigpoint)


def parse_fcsv(text: str, source: str) -> Markups:
    stated = _FCSV_SYSTEM.search(text)
    if not stated or stated[1].upper() not in _FCSV_SYSTEMS:
        raise InputError(f"{source}: needs a line '# CoordinateSystem = LPS' or '# CoordinateSystem = RAS'")
    markup = _Markup(coordinateSystem=_FCSV_SYSTEMS[stated[1].upper()])
    points = _fcsv_points(text, source)
    return Markups([_mark(point, markup, origin) for point, origin in points if point.is_decided])


def in_system(position: Vector | list[float], system: System) -> Vector:
    """From LPS, and equally back to it."""
    x, y, z = position
    return (x, y, z) if system == "LPS" else (-x, -y, z)


def _mark(point: _ControlPoint, markup: _Markup, origin: str) -> Mark:
    if point.state == "missing":
        return Mark(point.label, None, Status.NOT_VISIBLE, origin)
    if point.position is None:
        raise InputError(f"{origin}: the point has no position")
    position = in_system([value * _MILLIMETRES[markup.unit] for value in point.position], markup.system)
    said = (
        each for each in (Status.UNCHECKED, Status.CONFIRMED) if normalise(point.description).startswith(each)
    )
    return Mark(point.label, position, next(said, Status.MOVED), origin)


def _fcsv_points(text: str, source: str) -> Iterator[tuple[_ControlPoint, str]]:
    reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    try:
        for cells in reader:
            origin = f"{source}, line {reader.line_num}"
            if not "".join(cells).strip() or cells[0].startswith("#"):
                continue
            if len(cells) <= _FCSV_LABEL:
                raise InputError(
                    f"{origin}: expected id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label as Slicer saves them"
                )
            # Only Slicer 5 adds the state, after the columns that the header names.
            label, description, _, state = (*cells[_FCSV_LABEL:], "", "", "")[:4]
            point = {
                "label": label,
                "description": description,
                "position": cells[1:4],
                "positionStatus": _FCSV_STATES.get(state.strip(), "defined"),
            }
            yield validated(point, _ControlPoint, origin), origin
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}") from error
