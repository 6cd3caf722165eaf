from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import AsJson
from trigpoint.terminal import number, print_bins


def bins(
    calibration: Annotated[Path, Argument(help="A table of uncertainties and errors, to fit thresholds on.")],
    test: Annotated[Path, Argument(help="The table to bin. Where it has errors, the bins are judged too.")],
    uncertainty: Annotated[str, Option(metavar="COLUMN")],
    error: Annotated[str, Option(metavar="COLUMN")],
    out: Annotated[Path, Option(metavar="CSV", help="TEST's rows, with a `bin` column.")],
    confidence: Annotated[bool, Option("--confidence", help="Larger values mean more certain.")] = False,
    count: Annotated[int, Option("--bins", min=2, max=1000)] = 5,
    merge_middle: Annotated[bool, Option("--merge-middle", help="All middle bins become bin 2.")] = False,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN[=TEST_COLUMN]", help="Bin apart for each value, such as each fold."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Quantile Binning of any table. Where both tables have a `landmark` column, each is binned apart."""
    from trigpoint_ml.evaluation.binned_tables import Columns, bin_tables

    groups = [(own, other or own) for own, _, other in (text.partition("=") for text in by or ())]
    columns = Columns(uncertainty, error, confidence, groups, merge_middle)
    report = bin_tables(calibration, test, columns, count, out)
    if as_json:
        print(report.model_dump_json(indent=1) if report else "null")
    elif report:
        print(f"{report.points} rows, with a mean error of {number(report.mean_error)}")
        print_bins(report.bins)
        print(f"Spearman's correlation of uncertainty with error: {number(report.spearman)}")
