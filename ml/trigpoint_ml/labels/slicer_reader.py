"""Labels from 3D Slicer's markups: which image a file belongs to, and which pixels its points are."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.finding import find_images
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.labels.image_facts import ImageFacts
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.markups import Mark, Markups
from trigpoint_ml.labels.matching import NoSuchImageError, unique_names
from trigpoint_ml.labels.slicer_grid import Grid, slicer_grid

_FILE_NAME = re.compile(
    r"(?P<image>.*?)(\.frame(?P<frame>[1-9][0-9]{0,5}))?(\.mrk)?(\.json|\.fcsv)?", re.I | re.S
)
_CORNER = 0.4


class SlicerReader:
    """A markups file names no image, and only the image can turn its millimetres into pixels."""

    def __init__(
        self, root: Path, images: Sequence[Path], spacing_mm: float | None, warn: Callable[[str], None]
    ) -> None:
        """`root` is the labels' folder, whose images serve where none are given."""
        self._root, self._given, self._spacing_mm, self._warn = root, images, spacing_mm, warn
        self._has_warned = False

    def read(self, markups: Markups, file: Path) -> Iterator[Label]:
        if ours := markups.provenance:
            blank = replace(ours.blank_label(ours.image, ours.width, ours.height), rater=ours.rater)
            yield from (_label(mark, blank, ours.grid, is_flat=True) for mark in markups.marks)
        elif markups.marks:
            path, header, frame = self._image_of(file)
            grid = self._grid(path, header, frame, markups.marks, file)
            facts = ImageFacts(frame=frame, **_spacing_of(header))
            blank = facts.blank_label(self._names[path], header.width, header.height)
            blank = replace(blank, rater=self._rater(file, path))
            yield from (_label(mark, blank, grid, is_flat=header.frames == 1) for mark in markups.marks)

    @cached_property
    def _files(self) -> ImageFiles:
        return ImageFiles(self._given or find_images([self._root]))

    @cached_property
    def _names(self) -> dict[Path, str]:
        return dict(zip(self._files.paths, unique_names(self._files.paths), strict=True))

    @cached_property
    def _by_folder(self) -> dict[Path, list[Path]]:
        folders = defaultdict(list)
        for path in self._files.paths:
            folders[path.parent.resolve()].append(path)
        return folders

    def _image_of(self, file: Path) -> tuple[Path, Header, int]:
        """The one with the file's name, or else the only one beside it."""
        named = _FILE_NAME.fullmatch(file.relative_to(self._root).as_posix())
        assert named
        beside = self._by_folder.get(file.parent.resolve(), [])
        try:
            path = self._files.find(named["image"], None)
        except InputError as error:
            only = beside or (self._files.paths if isinstance(error, NoSuchImageError) else [])
            if len(only) != 1:
                advice = "name the file after its image" if self._files.paths else "give --images"
                raise InputError(f"{file}: {error}. Slicer's millimetres need the image: {advice}") from error
            (path,) = only
        header = self._files.header(path)
        if isinstance(header, InputError):
            raise header
        if header.frames > 1 and not named["frame"]:
            raise InputError(
                f"{file}: {path.name} has {header.frames} frames; name one, as in NAME.frame3.mrk.json"
            )
        return path, header, int(named["frame"] or 1)

    def _rater(self, file: Path, image: Path) -> str | None:
        """The folder that the file is in, unless the image is in one of that name."""
        return next(
            (name for name in file.relative_to(self._root).parts[:-1] if name not in image.parts), None
        )

    def _grid(self, path: Path, header: Header, frame: int, marks: Sequence[Mark], file: Path) -> Grid:
        """Markups do not tell that a person corrected the spacing in Slicer. The points then crowd a corner."""
        if self._spacing_mm:
            return slicer_grid(path, frame, (self._spacing_mm, self._spacing_mm))
        found = slicer_grid(path, frame)
        positions = [mark.position for mark in marks if mark.position]
        if (stated := header.spacing) and 2 * max(stated.x, stated.y) <= found.step:
            corrected = slicer_grid(path, frame, (stated.x, stated.y))
            if all(header.contains(*corrected.point(position)[0]) for position in positions):
                self._warn_once(
                    f"{file}: read with the image's {stated.x:g} mm a pixel, not Slicer's {found.step:g}."
                )
                return corrected
        points = [found.point(position)[0] for position in positions]
        if len(points) > 2 and all(
            x < _CORNER * header.width and y < _CORNER * header.height for x, y in points
        ):
            self._warn_once(
                f"{file}: at Slicer's {found.step:g} mm a pixel, every point is near the top left corner."
            )
        return found

    def _warn_once(self, message: str) -> None:
        if not self._has_warned:
            self._warn(
                f"{message} If Slicer had another spacing, give it to `trigpoint convert --slicer-spacing`."
            )
        self._has_warned = True


def _spacing_of(header: Header) -> dict[str, Any]:
    return {"spacing_x": header.spacing.x, "spacing_y": header.spacing.y} if header.spacing else {}


def _label(mark: Mark, blank: Label, grid: Grid, is_flat: bool) -> Label:
    point, distance = grid.point(mark.position) if mark.position else (None, 0)
    if is_flat and distance > grid.thickness / 2 + 1e-3:
        raise InputError(f"{mark.origin}: {mark.name} is {distance:.1f} mm off the plane of {blank.image}")
    return replace(blank, landmark=mark.name, point=point, status=mark.status, origin=mark.origin)
