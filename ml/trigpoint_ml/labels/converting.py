"""Labels from one format into another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.imaging.geometry import Size
from trigpoint_ml.labels.formats import Format
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.labelled import attach_labels
from trigpoint_ml.labels.matching import unique_names
from trigpoint_ml.labels.naming import default_order, landmark_order
from trigpoint_ml.labels.rendering import render
from trigpoint_ml.labels.saving import Folder
from trigpoint_ml.labels.slicer_grid import Grid, slicer_grid
from trigpoint_ml.protocols.protocol import Protocol


def convert_labels(
    labels: Sequence[Label],
    format_: Format,
    protocol: Protocol | None,
    images: Sequence[Path],
    warn: Callable[[str], None],
) -> str | Folder:
    """With `images`, labels are checked against them, and take their files' names and sizes."""
    paths = dict(zip(unique_names(images), images, strict=True))
    if images:
        labels = _on_images(labels, paths)
    elif format_ in (Format.COCO, Format.CVAT) and not all(label.image_size for label in labels):
        warn(f"Some programs need each image's size in {format_}. Give --images to have it written.")

    def grid_of(label: Label) -> Grid:
        if not paths:
            raise InputError(f"{format_} needs the images, to turn pixels into millimetres; give --images")
        return slicer_grid(paths[label.image], label.frame)

    return render(labels, format_, _order(labels, format_, protocol), grid_of, warn)


def _on_images(labels: Sequence[Label], paths: dict[str, Path]) -> list[Label]:
    attached = attach_labels(labels, list(paths.values()), None)
    refuse_if_any(list(map(str, attached.unreadable.values())))
    names = {path: name for name, path in paths.items()}
    return [
        replace(
            label,
            image=names[image.path],
            spacing=image.spacing,
            image_size=Size(image.header.width, image.header.height),
        )
        for image in attached.images
        for label in image.labels
    ]


def _order(labels: Sequence[Label], format_: Format, protocol: Protocol | None) -> Sequence[str]:
    """ISBI's order is all that names its points, so it must be one that a reader can know."""
    names = landmark_order(labels, protocol)
    if format_ is not Format.ISBI:
        return names
    order = default_order(protocol)
    if stray := next((name for name in names if name not in order), None):
        raise InputError(
            f"isbi names points by their order, and {stray!r} is not in ceph19's; give --protocol"
        )
    return order
