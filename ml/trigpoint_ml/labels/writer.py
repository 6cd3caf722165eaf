"""Writing labels in any format, and converting them from one into another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.files.output import FolderContent
from trigpoint_ml.geometry import Size
from trigpoint_ml.labels.formats.coco import write_coco
from trigpoint_ml.labels.formats.csv import write_csv
from trigpoint_ml.labels.formats.csv_wide import write_wide
from trigpoint_ml.labels.formats.cvat import write_cvat
from trigpoint_ml.labels.formats.isbi import write_isbi
from trigpoint_ml.labels.formats.label_studio import write_label_studio
from trigpoint_ml.labels.formats.slicer import write_slicer
from trigpoint_ml.labels.formats.slicer_grid import SlicerGrid, slicer_grid
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.labelled_images import match_to_images
from trigpoint_ml.labels.landmark_names import default_order
from trigpoint_ml.protocols.protocol import Protocol

# JOINED: The formats that labels can be written in.


class Format(StrEnum):
    CSV = "csv"
    CSV_WIDE = "csv-wide"
    ISBI = "isbi"
    COCO = "coco"
    CVAT = "cvat"
    LABEL_STUDIO = "label-studio"
    SLICER = "slicer"
    SLICER_RAS = "slicer-ras"


# JOINED: Labels as the text of a format's file, or of its folder of files.


def render(
    labels: Sequence[Label],
    format_: Format,
    names: Sequence[str],
    grid_of: Callable[[Label], SlicerGrid],
    warn: Callable[[str], None],
) -> str | FolderContent:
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


# JOINED: Labels from one format into another.


def convert_labels(
    labels: Sequence[Label],
    format_: Format,
    protocol: Protocol | None,
    images: ImageFiles | None,
    warn: Callable[[str], None],
    slicer_spacing_mm: float | None = None,
) -> str | FolderContent:
    """With `images`, labels are checked against them, and take their files' names and sizes."""
    if images:
        labels = _on_images(labels, images)
    elif format_ in (Format.COCO, Format.CVAT) and not all(label.image_size for label in labels):
        warn(f"Some programs need each image's size in {format_}. Give --images to have it written.")

    def grid_of(label: Label) -> SlicerGrid:
        if not images:
            raise InputError(f"{format_} needs the images, to turn pixels into millimetres; give --images")
        spacing = (slicer_spacing_mm, slicer_spacing_mm) if slicer_spacing_mm else None
        return slicer_grid(
            images.find(label.image, label.sop_instance_uid, label.pixel_checksum), label, spacing
        )

    return render(labels, format_, _order(labels, format_, protocol), grid_of, warn)


def _on_images(labels: Sequence[Label], images: ImageFiles) -> list[Label]:
    attached = match_to_images(labels, images, None)
    raise_if_any(list(map(str, attached.unreadable.values())))
    return [
        replace(
            label,
            image=images.names[image.path],
            spacing=image.spacing,
            aspect=image.header.aspect,
            image_size=Size(image.header.width, image.header.height),
        )
        for image in attached.images
        for label in image.labels
    ]


def _order(labels: Sequence[Label], format_: Format, protocol: Protocol | None) -> Sequence[str]:
    """ISBI's order is all that names its points, so it must be one that a reader can know."""
    if protocol:
        return protocol.names
    names = list(dict.fromkeys(label.landmark for label in labels))
    if format_ is not Format.ISBI:
        return names
    order = default_order(None)
    if stray := [name for name in names if name not in order]:
        raise InputError(f"isbi names points by their order, and ceph19 has no {stray[0]!r}; give --protocol")
    return order
