from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import AsJson, Labels, SpacingMm
from trigpoint.terminal import number, print_bins, print_table, share, warn
from trigpoint_ml.imaging.header import given_spacing
from trigpoint_ml.progress import Progress


def evaluate(
    predictions: Annotated[Path, Argument(help="As `trigpoint predict` writes them.")],
    labels: Labels,
    as_json: AsJson = False,
    spacing_mm: SpacingMm = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Needed where the labels use a landmark's alias.")
    ] = None,
) -> None:
    """Judge predictions against labels: errors, bins, flags and regions."""
    from trigpoint_ml.evaluation.from_files import evaluate_files
    from trigpoint_ml.evaluation.summary import GROSS_ERROR
    from trigpoint_ml.protocols.loading import load_protocol

    known = load_protocol(protocol) if protocol else None
    summary = evaluate_files(predictions, labels, known, given_spacing(spacing_mm), Progress(warn=warn))
    if as_json:
        print(summary.model_dump_json(indent=1))
        return

    unit = summary.unit
    print(f"{summary.points} points on {summary.images} images")
    print_table(
        ["landmark", f"mean, {unit}", "median", f"≤ 2 {unit}", f"≤ 4 {unit}", "flagged", "in region"],
        (
            [
                name,
                *map(number, (own.mean_error, own.median_error)),
                *map(share, (own.within["2"], own.within["4"], own.flagged, own.coverage)),
            ]
            for name, own in (*summary.landmarks.items(), ("all", summary))
        ),
    )
    if summary.bins:
        print_bins(summary.bins)
    caught = f"{summary.gross_errors_flagged} of {summary.gross_errors}"
    print(f"Errors over {GROSS_ERROR:g} {unit} that are flagged: {caught}")
    print(f"Spearman's correlation of uncertainty with error: {number(summary.spearman)}")
