import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import LABELS_HELP, ProtocolName, SpacingMm
from trigpoint.terminal import warn
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import given_spacing


def measure(
    labels: Annotated[Path, Argument(help=f"{LABELS_HELP} Predictions serve too.")],
    protocol_name: ProtocolName,
    spacing_mm: SpacingMm = None,
    images: Annotated[Path | None, Option(metavar="FOLDER", help="For Slicer's markups.")] = None,
) -> None:
    """Print the protocol's measurements of each image, as CSV."""
    from trigpoint_ml.labels.image_files import images_in
    from trigpoint_ml.labels.measured import measure_labels
    from trigpoint_ml.labels.reading import read_labels
    from trigpoint_ml.labels.writing import write_table
    from trigpoint_ml.protocols.loading import load_protocol

    protocol = load_protocol(protocol_name)
    if not protocol.measurements:
        raise InputError(f"{protocol_name}: the protocol has no measurements")
    given = read_labels(labels, protocol, images_in(images), warn)
    frames = list(measure_labels(given, protocol, given_spacing(spacing_mm)))
    rows = [
        {
            "image": frame.image,
            "measurement": each.name,
            "value": f"{each.value:z.3f}",
            "unit": each.unit,
            "class": each.class_,
            "frame": frame.frame,
            "status": "unchecked" if each.name in frame.unchecked else "checked",
        }
        for frame in frames
        for each in frame.measurements
    ]
    columns = ["image", "measurement", "value", "unit", "class"]
    columns += ["frame"] if any(frame.frame > 1 for frame in frames) else []
    columns += ["status"] if any(frame.unchecked for frame in frames) else []
    write_table(sys.stdout, columns, ([row[column] for column in columns] for row in rows))

    if any(row["unit"] == "px" for row in rows):
        warn("With no spacing, distances are in pixels and have no class. Give --spacing for millimetres.")
    if missing := len(frames) * len(protocol.measurements) - len(rows):
        warn(f"Measurements left out, since a landmark is missing or two coincide: {missing}.")
