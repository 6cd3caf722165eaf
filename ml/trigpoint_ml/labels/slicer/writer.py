"""A markups file for each frame and rater."""

from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from trigpoint_ml.labels.grouping import by_frame_and_rater
from trigpoint_ml.labels.image_facts import ImageFacts, size_of
from trigpoint_ml.labels.json_files import json_text
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.matching import without_ending
from trigpoint_ml.labels.saving import Folder, folder_of
from trigpoint_ml.labels.slicer.grid import Grid
from trigpoint_ml.labels.slicer.markups import System, in_system

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def write_slicer(labels: Sequence[Label], system: System, grid_of: Callable[[Label], Grid]) -> Folder:
    return folder_of(_file(own, system, grid_of(own[0])) for own in by_frame_and_rater(labels))


def _file(labels: Sequence[Label], system: System, grid: Grid) -> tuple[Sequence[str], str]:
    first, size = labels[0], size_of(labels)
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
    text = json_text({"@schema": _SCHEMA, "markups": [markup], "trigpoint": provenance})
    return (first.rater or "", *folders, name), text


def _control_point(index: int, label: Label, system: System, grid: Grid) -> dict[str, Any]:
    named = {"id": str(index), "label": label.landmark}
    if label.point is None:
        return named | {"positionStatus": "missing"}
    return named | {
        "description": "" if label.status is Status.MOVED else label.status,
        "position": in_system(grid.position(label.point), system),
        "positionStatus": "defined",
        "selected": label.status.is_human_point,  # Slicer draws the others in another colour
    }
