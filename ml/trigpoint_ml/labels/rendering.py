"""Labels as the text of a format's file, or of its folder of files."""

from collections.abc import Callable, Sequence

from trigpoint_ml.labels.coco_format import write_coco
from trigpoint_ml.labels.csv_format import write_csv
from trigpoint_ml.labels.cvat_format import write_cvat
from trigpoint_ml.labels.formats import Format
from trigpoint_ml.labels.isbi_format import write_isbi
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.label_studio_format import write_label_studio
from trigpoint_ml.labels.saving import Folder
from trigpoint_ml.labels.slicer.grid import Grid
from trigpoint_ml.labels.slicer.writer import write_slicer
from trigpoint_ml.labels.wide_format import write_wide


def render(
    labels: Sequence[Label],
    format_: Format,
    names: Sequence[str],
    grid_of: Callable[[Label], Grid],
    warn: Callable[[str], None],
) -> str | Folder:
    """`names` is the landmarks' order. `grid_of` opens a label's image, so only Slicer's formats call it."""
    match format_:
        case Format.CSV:
            return write_csv(labels)
        case Format.CSV_WIDE:
            return write_wide(labels, names)
        case Format.ISBI:
            return write_isbi(labels, names, warn)
        case Format.COCO:
            return write_coco(labels, names)
        case Format.CVAT:
            return write_cvat(labels, names)
        case Format.LABEL_STUDIO:
            return write_label_studio(labels)
        case Format.SLICER:
            return write_slicer(labels, "LPS", grid_of)
        case Format.SLICER_RAS:
            return write_slicer(labels, "RAS", grid_of)
