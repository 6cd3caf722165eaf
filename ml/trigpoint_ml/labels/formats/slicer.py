"""Labels as 3D Slicer's markups: `.mrk.json`, and the older `.fcsv`."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.json import ForeignRecord, ImageSide, Many, format_json, validate_json
from trigpoint_ml.files.output import FolderContent, build_folder
from trigpoint_ml.geometry import Point, Size
from trigpoint_ml.imaging.folders import find_images
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.labels.documents import Document
from trigpoint_ml.labels.formats.slicer_grid import SlicerGrid, Vector, slicer_grid
from trigpoint_ml.labels.image_facts import ImageFacts, stated_size
from trigpoint_ml.labels.image_files import ImageFiles, without_ending
from trigpoint_ml.labels.label import Label, Status, group_by_frame_and_rater
from trigpoint_ml.names import normalise

# JOINED: 3D Slicer's lists of points, as `.mrk.json` and the older `.fcsv` hold them.


System = Literal["LPS", "RAS"]

_MILLIMETRES = {"mm": 1.0, "um": 0.001}
_FCSV_SYSTEM = re.compile(r"#\s*CoordinateSystem\s*=\s*(\w*)")
_FCSV_SYSTEMS: dict[str, System] = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_FCSV_LABEL = 11
_FCSV_STATES = {"0": "undefined", "1": "preview", "2": "defined", "3": "missing"}


class Provenance(ImageFacts):
    """What Trigpoint adds to the files that it writes. Slicer drops it on saving."""

    image: str = Field(min_length=1)
    width: ImageSide | None = None
    height: ImageSide | None = None
    rater: str | None = None
    grid: SlicerGrid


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


class _ControlPoint(ForeignRecord):
    label: str = ""
    description: str = ""
    position: Annotated[Vector | None, BeforeValidator(lambda value: value or None)] = None
    state: Literal["defined", "undefined", "preview", "missing"] = Field("defined", alias="positionStatus")

    @property
    def is_decided(self) -> bool:
        return self.state in ("defined", "missing")


class _Markup(ForeignRecord):
    type: str = "Fiducial"
    system: System = Field("LPS", alias="coordinateSystem")
    # Also given as a DICOM code, whose first item is the unit.
    unit: Annotated[
        Literal["mm", "um"],
        BeforeValidator(lambda value: value[0] if value and isinstance(value, list) else value),
    ] = Field("mm", alias="coordinateUnits")
    points: Many[_ControlPoint] = Field([], alias="controlPoints")


class _File(ForeignRecord):
    markups: Many[_Markup]
    trigpoint: Provenance | None = None


def is_markups(data: Any) -> bool:
    return isinstance(data, dict) and "markups" in data


def is_fcsv(text: str) -> bool:
    return text.lstrip('"\r\n ').startswith("# Markups fiducial file")


def parse_markups(data: Any, source: str) -> Markups:
    """Lines, angles and curves hold no landmarks."""
    file = validate_json(data, _File, source)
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
            yield validate_json(point, _ControlPoint, origin), origin
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}") from error


# JOINED: Which image a markups file belongs to, and which pixels its points are.


_FILE_NAME = re.compile(
    r"(?P<image>.*?)(\.frame(?P<frame>[1-9][0-9]{0,5}))?(\.mrk)?(\.json|\.fcsv)?", re.I | re.S
)
_CORNER = 0.4


class SlicerReader:
    """A markups file names no image, and only the image can turn its millimetres into pixels."""

    def __init__(self, images: ImageFiles | None, spacing_mm: float | None) -> None:
        """With no images, those in the labels' folder serve."""
        self._images, self._spacing_mm = images, spacing_mm
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)

    def read(self, markups: Markups, document: Document) -> Iterator[Label]:
        if ours := markups.provenance:
            blank = replace(ours.blank_label(ours.image, ours.width, ours.height), rater=ours.rater)
            return (_label(mark, blank, ours.grid, is_flat=True) for mark in markups.marks)
        return self._on_image(markups.marks, document)

    def _on_image(self, marks: Sequence[Mark], document: Document) -> Iterator[Label]:
        if not marks:
            return
        if self._images is None:
            self._images = ImageFiles(find_images([document.root]) if document.root else [])
        named = _FILE_NAME.fullmatch(str(document.name))
        assert named
        path = self._find(self._images, named["image"], document)
        name, header, frame = self._images.names[path], self._images.header(path), int(named["frame"] or 1)
        if isinstance(header, InputError):
            raise header
        if header.frames > 1 and not named["frame"]:
            raise InputError(
                f"{document.called}: {name} has {header.frames} frames; name one, as in NAME.frame3.mrk.json"
            )
        blank = Label(
            name,
            landmark="",
            point=None,
            origin=document.called,
            frame=frame,
            rater=next((each for each in reversed(document.name.parts[:-1]) if each not in path.parts), None),
            spacing=header.spacing,
            image_size=Size(header.width, header.height),
        )
        with self._images.local(path) as file:
            grid = self._grid(file, header, blank, marks)
        yield from (_label(mark, blank, grid, is_flat=header.frames == 1) for mark in marks)

    def _find(self, images: ImageFiles, name: str, document: Document) -> Path:
        """The image of that name. Slicer calls every list F, so else the only one in the file's folder."""
        try:
            return images.find(name, None)
        except InputError as error:
            if not self._by_folder:
                for path in images.paths:
                    self._by_folder[path.parent.resolve()].append(path)
            beside = (
                self._by_folder[(document.root / document.name).parent.resolve()] if document.root else []
            )
            if len(beside) == 1:
                return beside[0]
            advice = "name the file after its image" if images.paths else "give the images too"
            raise InputError(f"{document.called}: {error}. Slicer's millimetres need it: {advice}") from error

    def _grid(self, file: Path, header: Header, blank: Label, marks: Sequence[Mark]) -> SlicerGrid:
        if self._spacing_mm:
            return slicer_grid(file, blank, (self._spacing_mm, self._spacing_mm))
        grid = slicer_grid(file, blank)
        points = [grid.point(mark.position)[0] for mark in marks if mark.position]
        if doubt := _doubt(points, grid, header):
            raise InputError(
                f"{blank.origin}: at {grid.step:g} mm a pixel, as Slicer loads {blank.image}, {doubt}. "
                "Markups do not record the spacing that they were placed at: give it to "
                "`trigpoint convert --slicer-spacing`"
            )
        return grid


def _doubt(points: Sequence[Point], grid: SlicerGrid, header: Header) -> str | None:
    """Why the points seem to have been placed at another spacing, which a person typed into Slicer."""
    if not all(header.contains(*point) for point in points):
        return "a point is outside the image"
    own = min(header.spacing.x, header.spacing.y) if header.spacing else None
    if not points or (own and math.isclose(own, grid.step, rel_tol=0.01)):
        return None
    reach = max(max(x / header.width, y / header.height) for x, y in points)
    if own and reach <= own / grid.step <= 0.5:
        return f"the points are all near the top left, and they fit its own {own:g} mm too"
    return "the points are all near the top left" if len(points) > 2 and reach < _CORNER else None


def _label(mark: Mark, blank: Label, grid: SlicerGrid, is_flat: bool) -> Label:
    point, distance = grid.point(mark.position) if mark.position else (None, 0)
    if is_flat and distance > grid.thickness / 2 + 1e-3:
        raise InputError(f"{mark.origin}: {mark.name} is {distance:.1f} mm off the plane of {blank.image}")
    return replace(blank, landmark=mark.name, point=point, status=mark.status, origin=mark.origin)


# JOINED: A markups file for each frame and rater.


_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def write_slicer(
    labels: Sequence[Label], system: System, grid_of: Callable[[Label], SlicerGrid]
) -> FolderContent:
    return build_folder(_file(own, system, grid_of(own[0])) for own in group_by_frame_and_rater(labels))


def _file(labels: Sequence[Label], system: System, grid: SlicerGrid) -> tuple[Sequence[str], str]:
    first, size = labels[0], stated_size(labels)
    markup = {
        "type": "Fiducial",
        "coordinateSystem": system,
        "coordinateUnits": "mm",
        "controlPoints": [
            _control_point(index, label, system, grid) for index, label in enumerate(labels, 1)
        ],
    }
    provenance = {"image": first.image, **(size._asdict() if size else {}), **ImageFacts.of(labels).stated()}
    provenance |= {"rater": first.rater, "grid": grid.model_dump()}
    image = PureWindowsPath(first.image)
    folders = image.parent.parts[bool(image.anchor) :]
    name = without_ending(image.name) + (f".frame{first.frame}" if first.frame > 1 else "") + ".mrk.json"
    text = format_json({"@schema": _SCHEMA, "markups": [markup], "trigpoint": provenance})
    return (first.rater or "", *folders, name), text


def _control_point(index: int, label: Label, system: System, grid: SlicerGrid) -> dict[str, Any]:
    named = {"id": str(index), "label": label.landmark}
    if label.point is None:
        return named | {"positionStatus": "missing"}
    return named | {
        "description": "" if label.status is Status.MOVED else label.status,
        "position": in_system(grid.position(label.point), system),
        "positionStatus": "defined",
        "selected": label.status.is_human_point,  # Slicer draws the others in another colour
    }
