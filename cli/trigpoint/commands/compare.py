from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import SpacingMm
from trigpoint.terminal import print_table, progress_bar, warn
from trigpoint_ml.geometry import given_spacing


def compare(
    runs: Annotated[
        list[Path],
        Argument(
            metavar="RUN...", help="Cross-validations, tables of predictions, or folders of error tables."
        ),
    ],
    out: Annotated[Path, Option(metavar="HTML")],
    labels: Annotated[Path | None, Option(metavar="FILE", help="A cross-validation has its own.")] = None,
    images: Annotated[Path | None, Option(metavar="FOLDER", help="For their own spacings.")] = None,
    spacing_mm: SpacingMm = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME|FILE", help="For its aliases, and a tolerance other than 2 mm.")
    ] = None,
    bins: Annotated[int, Option(min=2, max=50, help="For error tables; predictions have their own.")] = 5,
) -> None:
    """Compare runs on one page, each paired with the first that has the same points."""
    from trigpoint_ml.evaluation.report.runs_page import write_comparison
    from trigpoint_ml.evaluation.runs import RunReader, match_runs
    from trigpoint_ml.protocols.protocol import load_protocol

    known = load_protocol(protocol) if protocol else None
    with progress_bar() as progress:
        reader = RunReader(labels, known, given_spacing(spacing_mm), bins, progress, images)
        groups = match_runs(reader.read(runs))
        if len(groups) > 1:
            firsts = " and ".join(next(iter(group.points)) for group in groups)
            warn(
                f"{firsts} differ in their points, unit or tolerance, so they are not paired with each other."
            )
        sections = write_comparison(out, groups, progress)

    for section in sections:
        errors, differences = (
            {name: figure.text(style) for name, ((figure, style), *_) in grid.rows.items()}
            for grid in (section.figures, section.differences)
        )
        print_table(
            ["run", f"mean error, {section.matched.unit}", "paired difference"],
            ([name, error, differences.get(name, "")] for name, error in errors.items()),
        )
