"""Which image a markups file belongs to, and which pixels its points are."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.finding import find_images
from trigpoint_ml.imaging.geometry import Size
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.labels.documents import Document
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.slicer.grid import Grid, slicer_grid
from trigpoint_ml.labels.slicer.markups import Mark, Markups

_FILE_NAME = re.compile(
    r"(?P<image>.*?)(\.frame(?P<frame>[1-9][0-9]{0,5}))?(\.mrk)?(\.json|\.fcsv)?", re.I | re.S
)
_CORNER = 0.4


class SlicerReader:
    """A markups file names no image, and only the image can turn its millimetres into pixels."""

    def __init__(
        self, images: ImageFiles | None, spacing_mm: float | None, warn: Callable[[str], None]
    ) -> None:
        """With no images, those in the labels' folder serve."""
        self._images, self._spacing_mm, self._warn = images, spacing_mm, warn
        self._by_folder: dict[Path, list[Path]] = defaultdict(list)
        self._has_warned = False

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

    def _grid(self, file: Path, header: Header, blank: Label, marks: Sequence[Mark]) -> Grid:
        """Markups do not tell that a person corrected Slicer's spacing. The points then crowd a corner."""
        if self._spacing_mm:
            return slicer_grid(file, blank, (self._spacing_mm, self._spacing_mm))
        found = slicer_grid(file, blank)
        positions = [mark.position for mark in marks if mark.position]
        if (stated := header.spacing) and positions and 2 * max(stated.x, stated.y) <= found.step:
            corrected = slicer_grid(file, blank, (stated.x, stated.y))
            if all(header.contains(*corrected.point(position)[0]) for position in positions):
                self._doubt(
                    blank, f"read at the image's {stated.x:g} mm a pixel, not Slicer's {found.step:g}"
                )
                return corrected
        points = np.array([found.point(position)[0] for position in positions])
        if len(points) > 2 and (points < _CORNER * np.array([header.width, header.height])).all():
            self._doubt(blank, f"at Slicer's {found.step:g} mm a pixel, every point is near the top left")
        return found

    def _doubt(self, blank: Label, doubt: str) -> None:
        if not self._has_warned:
            advice = "If that is wrong, give Slicer's spacing to `trigpoint convert --slicer-spacing`."
            self._warn(f"{blank.origin}: {doubt}. {advice}")
        self._has_warned = True


def _label(mark: Mark, blank: Label, grid: Grid, is_flat: bool) -> Label:
    point, distance = grid.point(mark.position) if mark.position else (None, 0)
    if is_flat and distance > grid.thickness / 2 + 1e-3:
        raise InputError(f"{mark.origin}: {mark.name} is {distance:.1f} mm off the plane of {blank.image}")
    return replace(blank, landmark=mark.name, point=point, status=mark.status, origin=mark.origin)
