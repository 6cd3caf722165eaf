from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import AsJson, Labels, SpacingMm
from trigpoint.terminal import number, print_bins, print_table, share, warn
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.progress import Progress


def evaluate(
    predictions: Annotated[Path, Argument(help="As `trigpoint predict` writes them.")],
    labels: Labels,
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="HTML", help="Also write a page of plots.")] = None,
    images: Annotated[
        Path | None, Option(metavar="FOLDER", help="For their own spacings, Slicer's markups and the report.")
    ] = None,
    spacing_mm: SpacingMm = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME|FILE", help="For its aliases, and a tolerance other than 2 mm.")
    ] = None,
) -> None:
    """Judge predictions against labels: errors, bins, flags and regions."""
    from trigpoint_ml.evaluation.predictions import judge_files
    from trigpoint_ml.protocols.protocol import load_protocol

    known = load_protocol(protocol) if protocol else None
    judged = judge_files(predictions, labels, known, given_spacing(spacing_mm), Progress(warn=warn), images)
    if report:
        from trigpoint_ml.evaluation.report.page import write_report

        found = _find_images({frame.image for frame in judged.frames.values()}, images, labels)
        write_report(report, f"{predictions.name} against {labels.name}", judged, found, Progress(warn=warn))
    summary = judged.summary()
    if as_json:
        print(summary.model_dump_json(indent=1))
        return

    unit, (near, far) = summary.unit, summary.limits
    print(f"{summary.points} points on {summary.images} images")
    print_table(
        [
            "landmark",
            f"mean, {unit}",
            "median",
            f"≤ {near} {unit}",
            f"≤ {far} {unit}",
            "flagged",
            "in region",
        ],
        (
            [
                name,
                *map(number, (own.mean_error, own.median_error)),
                *map(share, (own.within[near], own.within[far], own.flagged, own.coverage)),
            ]
            for name, own in (*summary.landmarks.items(), ("all", summary))
        ),
    )
    if summary.bins:
        print_bins(summary.bins)
    caught = f"{summary.gross_errors_flagged} of {summary.gross_errors}"
    print(f"Errors over {summary.gross_error:g} {unit} that are flagged: {caught}")
    print(f"Area under the ROC curve for finding them: {number(summary.gross_auc)}")
    print(f"Spearman's correlation of uncertainty with error: {number(summary.spearman)}")


def _find_images(names: set[str], folder: Path | None, labels: Path) -> dict[str, Path]:
    from trigpoint_ml.imaging.folders import find_images
    from trigpoint_ml.labels.image_files import ImageIndex

    # Only a folder that the user named is searched in depth: the labels may lie in a home folder.
    near = (place / name for place in (labels.parent, labels.parent / "images") for name in names)
    paths = find_images([folder]) if folder else [path for path in near if path.is_file()]
    index, found = ImageIndex(map(str, paths)), {}
    for name in names:
        with suppress(InputError):
            found[name] = Path(index.find(name))
    if len(found) < len(names):
        warn(f"{len(names) - len(found)} images were not found for the report's pictures. Give --images.")
    return found
