"""The formats of label files, one file each, and their registry.

To add a format, write a file with a `FormatReader`, a `FormatWriter` or both, and add a line to `FORMATS`.
"""

from trigpoint_ml.labels.formats import coco, csv, csv_wide, cvat, isbi, label_studio, medimarker, slicer
from trigpoint_ml.labels.formats.format import FormatReader, FormatWriter

FORMATS: dict[str, tuple[FormatReader | None, FormatWriter | None]] = {
    "slicer": (slicer.READER, slicer.WRITER),
    "slicer-ras": (None, slicer.RAS_WRITER),
    "isbi": (isbi.READER, isbi.WRITER),
    "coco": (coco.READER, coco.WRITER),
    "medimarker": (medimarker.READER, None),
    "label-studio": (label_studio.READER, label_studio.WRITER),
    "cvat": (cvat.READER, cvat.WRITER),
    "csv-wide": (csv_wide.READER, csv_wide.WRITER),
    "csv": (csv.READER, csv.WRITER),
}
"""A file is read by the first format that recognises it. `csv` takes any plain text, so it stays last."""


def readers() -> list[FormatReader]:
    return [reader for reader, _ in FORMATS.values() if reader]


def writers() -> dict[str, FormatWriter]:
    return {name: writer for name, (_, writer) in sorted(FORMATS.items()) if writer}
