"""Quantile Binning of any two tables of uncertainties and errors."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.bin_scores import BinnedError, BinScore, rank_correlation, score_bins
from trigpoint_ml.files.tables import Table, TableRow, column_key, read_table, write_table
from trigpoint_ml.spelling import normalise
from trigpoint_ml.types import Record
from trigpoint_ml.uncertainty.binning import ErrorBounds, QuantileBins
from trigpoint_ml.uncertainty.measures import invert_peaks

Group = tuple[str, ...]

_WHOLE_NUMBER = re.compile(r"([0-9]+)[.,]0+")


@dataclass(frozen=True)
class BinningColumns:
    uncertainty: str
    error: str
    is_confidence: bool = False
    groups: Sequence[tuple[str, str]] = ()
    """The columns that group the rows, each as its name in the calibration table and in the test table."""
    merge_middle: bool = False

    def uncertainty_of(self, row: TableRow) -> float:
        """Return NaN where the row has no uncertainty."""
        value = row.finite_number(self.uncertainty)
        if value is None:
            return np.nan
        # A confidence is inverted like a peak. The second term keeps negative ones, such as logits, in order.
        return float(invert_peaks(np.array(value))) - min(value, 0) if self.is_confidence else value


class BinningReport(Record):
    """The scores of the test rows that have an error."""

    points: int
    mean_error: float
    spearman: float | None
    bins: list[BinScore]


class BinnedRow(NamedTuple):
    row: TableRow
    group: Group
    uncertainty: float
    error: float | None
    bin: int
    bounds: ErrorBounds


def bin_tables(
    calibration: Path, test: Path, columns: BinningColumns, count: int, out: Path
) -> BinningReport | None:
    """Write the test table with a `bin` column."""
    table, rows = bin_rows(calibration, test, columns, count)
    _write(table, [each.bin for each in rows], out)
    scored = [
        BinnedError(each.group, each.bin, each.error, each.bounds) for each in rows if each.error is not None
    ]
    if not scored:
        return None
    errors = np.array([each.error for each in scored])
    uncertainties = np.array([each.uncertainty for each in rows if each.error is not None])
    return BinningReport(
        points=len(scored),
        mean_error=errors.mean(),
        spearman=rank_correlation(np.nan_to_num(uncertainties, nan=np.inf), errors),
        bins=score_bins(scored, count),
    )


def bin_rows(
    calibration: Path, test: Path, columns: BinningColumns, count: int
) -> tuple[Table, list[BinnedRow]]:
    """Return the test table and each row's bin. If both tables have `landmark`, it groups the rows."""
    calibration_keys, test_keys = ([pair[side] for pair in columns.groups] for side in (0, 1))
    calibration_table = read_table(calibration, [columns.uncertainty, columns.error, *calibration_keys])
    test_table = read_table(test, [columns.uncertainty, *test_keys])
    if calibration_table.has("landmark") and test_table.has("landmark"):
        calibration_keys, test_keys = [*calibration_keys, "landmark"], [*test_keys, "landmark"]
    fitted = _fit(calibration_table, columns, calibration_keys, count)
    if not test_table.rows:
        raise InputError(f"{test}: there are no rows under the header")

    rows = []
    for row in test_table.rows:
        group = _group(row, test_keys)
        if group not in fitted:
            values = ", ".join(f"{column} {row.text(column)!r}" for column in test_keys)
            which = f" for {values}, as in {row.origin}" if group else ""
            raise InputError(f"{calibration}: {count} bins need {count} rows with both values{which}")
        uncertainty, error = columns.uncertainty_of(row), row.finite_number(columns.error)
        bin_ = int(fitted[group].assign(np.array(uncertainty)))
        rows.append(BinnedRow(row, group, uncertainty, error, bin_, fitted[group].bounds(bin_)))
    return test_table, rows


def _fit(
    table: Table, columns: BinningColumns, group_by: Sequence[str], count: int
) -> dict[Group, QuantileBins]:
    pairs = defaultdict(list)
    for row in table.rows:
        uncertainty, error = columns.uncertainty_of(row), row.finite_number(columns.error)
        if error is not None and np.isfinite(uncertainty):
            pairs[_group(row, group_by)].append((uncertainty, error))
    enough = {group: np.array(rows) for group, rows in pairs.items() if len(rows) >= count}
    return {
        group: QuantileBins.fit(rows[:, 0], rows[:, 1], count, columns.merge_middle)
        for group, rows in enough.items()
    }


def _group(row: TableRow, columns: Sequence[str]) -> Group:
    """A spreadsheet or pandas may have turned fold 1 into 1.0 in one of the tables."""
    cells = (row.text(column) for column in columns)
    return tuple(normalise(whole[1] if (whole := _WHOLE_NUMBER.fullmatch(cell)) else cell) for cell in cells)


def _write(table: Table, bins: Sequence[int], out: Path) -> None:
    kept = [position for position, name in enumerate(table.columns) if column_key(name) != "bin"]
    rows = (
        [*(row.cells[position] for position in kept), bin_]
        for row, bin_ in zip(table.rows, bins, strict=True)
    )
    write_table(out, [*(table.columns[position] for position in kept), "bin"], rows, table.delimiter)
