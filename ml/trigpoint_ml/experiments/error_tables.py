"""Runs from tables of errors and uncertainties, as the Quantile Binning study published them.

A folder has `valid_LANDMARK.csv` and `test_LANDMARK.csv`, with `uid`, `Validation Fold` or `Testing Fold`,
and for each measure `MEASURE Error` in pixels and `MEASURE Uncertainty`.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.binned_tables import Columns, bin_rows
from trigpoint_ml.evaluation.outcome import Outcome
from trigpoint_ml.evaluation.run import Run
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.table import Table, read_table
from trigpoint_ml.protocols.names import normalise
from trigpoint_ml.uncertainty.binning import Bounds
from trigpoint_ml.uncertainty.estimate import Estimate

_VALID_FOLD, _TEST_FOLD = "Validation Fold", "Testing Fold"
_ERROR = re.compile(r"(.+?)[\s_-]*error", re.IGNORECASE)


def error_tables(folder: Path) -> list[Path]:
    return sorted(folder.glob("test_*.csv"))


def read_error_tables(folder: Path, name: str, spacing: Spacing | None, gross: float, bins: int) -> list[Run]:
    """One run a measure."""
    tests = {path: read_table(path, ["uid", _TEST_FOLD]) for path in error_tables(folder)}
    measures = {normalise(each): each for table in tests.values() for each in _measures(table)}
    if not measures:
        raise InputError(
            f"{next(iter(tests))}: no two columns are named as 'E-CPV Error' and 'E-CPV Uncertainty'"
        )
    runs = []
    for _, measure in sorted(measures.items()):
        # The MHA columns hold raw peaks.
        is_peak = measure.upper().endswith("MHA")
        columns = Columns(f"{measure} Uncertainty", f"{measure} Error", is_peak, [(_VALID_FOLD, _TEST_FOLD)])
        outcomes = [
            each for path in tests for each in _outcomes(path, columns, bins, spacing.x if spacing else 1)
        ]
        runs.append(Run(f"{name} {measure}", outcomes, "mm" if spacing else "px", gross, {}))
    return runs


def _measures(table: Table) -> Sequence[str]:
    matches = filter(None, map(_ERROR.fullmatch, table.columns))
    return [match[1] for match in matches if table.has(f"{match[1]} Uncertainty")]


def _outcomes(test: Path, columns: Columns, bins: int, pixel: float) -> Iterator[Outcome]:
    landmark, seen = test.stem.removeprefix("test_"), set()
    _, rows = bin_rows(test.with_name(f"valid_{landmark}.csv"), test, columns, bins)
    for row, _, uncertainty, error, bin_, (low, high) in rows:
        if (uid := row.text("uid")) in seen or not uid:
            raise InputError(f"{row.origin}: every row needs a uid of its own, and this has {uid!r}")
        seen.add(uid)
        if error is None or error < 0:
            raise InputError(
                f"{row.origin}: {columns.error} needs a distance, not {row.text(columns.error)!r}"
            )
        # The tables hold no positions, so the label is taken as the origin.
        estimate = Estimate(
            name=landmark,
            x=error,
            y=0,
            uncertainty=uncertainty if np.isfinite(uncertainty) else None,
            bin=bin_,
            flagged=bin_ == bins,
            typical_error_mm=Bounds(low * pixel, high and high * pixel),
        )
        yield Outcome(uid, estimate, (0, 0), error * pixel, None)
