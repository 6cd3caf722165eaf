"""Reading labels, whichever format they are in. A file's content tells which, and not its name."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.archives import texts_in_zip
from trigpoint_ml.labels.coco_format import is_coco, read_coco
from trigpoint_ml.labels.csv_format import read_csv
from trigpoint_ml.labels.cvat_format import read_cvat
from trigpoint_ml.labels.isbi_format import is_isbi_file, read_isbi
from trigpoint_ml.labels.json_files import parse_json
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.label_studio_format import is_label_studio, read_label_studio
from trigpoint_ml.labels.markups import is_fcsv, is_markups, parse_fcsv, parse_markups
from trigpoint_ml.labels.medimarker_format import is_medimarker, read_medimarker
from trigpoint_ml.labels.naming import with_protocol_names
from trigpoint_ml.labels.repeats import contradictions, without_repeats
from trigpoint_ml.labels.slicer_format import ENDINGS
from trigpoint_ml.labels.slicer_reader import SlicerReader
from trigpoint_ml.labels.table import MAX_TABLE_MB
from trigpoint_ml.labels.wide_format import is_wide, read_wide
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.text_files import read_text

# Close enough that a table's title, such as [draft], is taken for neither.
_JSON = re.compile(r"\s*(\{\s*[\"'}]|\[\s*[\[{\]])")
_XML = re.compile(r"\s*<(\?xml|!|annotations)")


def read_labels(
    path: Path,
    protocol: Protocol | None,
    images: Sequence[Path] = (),
    warn: Callable[[str], None] = lambda message: None,
    slicer_spacing_mm: float | None = None,
) -> list[Label]:
    """With no protocol, names are only normalised, and points that have none follow ceph19.

    Only Slicer's markups need `images`.
    """
    slicer = SlicerReader(path if path.is_dir() else path.parent, images, slicer_spacing_mm, warn)
    files = _files_in(path) if path.is_dir() else [path]
    if is_isbi_file(files[0]):
        labels = read_isbi(files, protocol)
    else:
        labels = [label for file in files for label in _read_file(file, protocol, slicer)]
    if not labels:
        raise InputError(f"{path}: there are no labels in it")
    labels = with_protocol_names(labels, protocol)
    endless = (label for label in labels if not all(map(math.isfinite, label.point or ())))
    refuse_if_any([f"{label.origin}: {label.landmark} needs finite numbers" for label in endless])
    refuse_if_any(contradictions(labels))
    return without_repeats(labels)


def _files_in(folder: Path) -> list[Path]:
    """Those of one format, less what the system hides among them."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    found = (
        [path for path in files if path.name.lower().endswith(ENDINGS)]
        or list(filter(is_isbi_file, files))
        or [path for path in files if path.name == "annotations.xml"]
    )
    if not found:
        raise InputError(
            f"{folder}: the folder holds no ISBI files such as 001.txt, and no Slicer markups; "
            "for another format, name the file"
        )
    return found


def _read_file(file: Path, protocol: Protocol | None, slicer: SlicerReader) -> Iterator[Label]:
    is_zip = file.suffix.lower() == ".zip"
    for source, text in texts_in_zip(file) if is_zip else [(str(file), read_text(file, MAX_TABLE_MB))]:
        if _JSON.match(text):
            data = parse_json(text, source)
            if is_markups(data):
                yield from slicer.read(parse_markups(data, source), file)
            else:
                yield from _read_json(data, source, protocol)
        elif _XML.match(text):
            yield from read_cvat(text, source, protocol)
        elif is_fcsv(text):
            yield from slicer.read(parse_fcsv(text, source), file)
        else:
            yield from (read_wide if is_wide(text) else read_csv)(text, source, protocol)


def _read_json(data: Any, source: str, protocol: Protocol | None) -> Iterable[Label]:
    if is_coco(data):
        return read_coco(data, source, protocol)
    if is_medimarker(data):
        return read_medimarker(data, source, protocol)
    if is_label_studio(data):
        return read_label_studio(data, source)
    raise InputError(f"{source}: JSON, but not of COCO, Label Studio, 3D Slicer or MediMarker")
