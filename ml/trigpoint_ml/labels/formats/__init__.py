"""The formats of label files, one file each, and their registry.

To add a format, write a file with a `LabelFormat` (see `format.py`) and add it to `FORMATS`.
"""

from trigpoint_ml.labels.formats import coco, csv, csv_wide, cvat, isbi, label_studio, medimarker, slicer
from trigpoint_ml.labels.formats.format import FormatReader, FormatWriter, LabelFormat

FORMATS: dict[str, LabelFormat] = {
    "slicer": slicer.FORMAT,
    "slicer-ras": slicer.RAS_FORMAT,
    "isbi": isbi.FORMAT,
    "coco": coco.FORMAT,
    "medimarker": medimarker.FORMAT,
    "label-studio": label_studio.FORMAT,
    "cvat": cvat.FORMAT,
    "csv-wide": csv_wide.FORMAT,
    "csv": csv.FORMAT,
}
"""A file is read by the first format that recognises it. `csv` takes any plain text, so it stays last."""


def readers() -> list[FormatReader]:
    return [each.reader for each in FORMATS.values() if each.reader]


def writers() -> dict[str, FormatWriter]:
    return {name: each.writer for name, each in sorted(FORMATS.items()) if each.writer}
