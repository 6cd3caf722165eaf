from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import LABELS_HELP, PROTOCOL_HELP, LabelsOut, SpacingMm
from trigpoint.terminal import warn
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.labels.writer import Format


def convert(
    labels: Annotated[Path, Argument(help=f"{LABELS_HELP} Predictions serve too.")],
    to: Annotated[Format, Option(case_sensitive=False)],
    out: LabelsOut,
    images: Annotated[
        Path | None, Option(metavar="FOLDER", help="For their sizes. label-studio and slicer need them.")
    ] = None,
    protocol_name: Annotated[
        str | None, Option("--protocol", metavar="NAME|FILE", help=PROTOCOL_HELP)
    ] = None,
    spacing_mm: SpacingMm = None,
    slicer_spacing: Annotated[
        float | None, Option(metavar="MM", help="Where a person changed the images' spacing in Slicer.")
    ] = None,
) -> None:
    """Write labels in another format. Their own format is recognised."""
    from trigpoint_ml.files.output import save
    from trigpoint_ml.labels.image_files import images_in
    from trigpoint_ml.labels.label import by_frame
    from trigpoint_ml.labels.labelled_images import spacing_of_frame
    from trigpoint_ml.labels.reader import read_labels
    from trigpoint_ml.labels.writer import convert_labels
    from trigpoint_ml.protocols.protocol import load_protocol

    if out.resolve() == labels.resolve():
        raise InputError(f"{out}: that is the file to convert; name another with --out")
    given_spacing(slicer_spacing)
    protocol = load_protocol(protocol_name) if protocol_name else None
    files = images_in(images)
    given = read_labels(labels, protocol, files, warn, slicer_spacing_mm=slicer_spacing)
    if fallback := given_spacing(spacing_mm):
        frames = ((own, spacing_of_frame(own, None, fallback)) for own in by_frame(given))
        given = [replace(label, spacing=spacing) for own, spacing in frames for label in own]
    save(convert_labels(given, to, protocol, files, warn, slicer_spacing), out)
