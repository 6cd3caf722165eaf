"""The page that compares runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigpoint_ml.evaluation.bootstrap import BootstrapDraws, ConfidenceInterval, resample
from trigpoint_ml.evaluation.metrics import BinMetric, Metric, bin_metrics, overall_metrics
from trigpoint_ml.evaluation.report.page import write_page
from trigpoint_ml.evaluation.report.plots import Plot, draw_runs_by_bin
from trigpoint_ml.evaluation.runs import PairedRuns
from trigpoint_ml.progress import Progress


class ResultCell(NamedTuple):
    figure: ConfidenceInterval
    style: str


class ResultTable(NamedTuple):
    columns: list[str]
    rows: dict[str, list[ResultCell]]


@dataclass(frozen=True)
class ComparisonSection:
    paired: PairedRuns
    figures: ResultTable
    differences: ResultTable
    """Each other run minus the first."""
    bins: list[tuple[Plot, ResultTable]]


def write_comparison(out: Path, groups: Sequence[PairedRuns], progress: Progress) -> list[ComparisonSection]:
    parts = progress.split(*(len(group.points) for group in groups))
    sections = [_compare_runs(*each) for each in zip(groups, parts, strict=True)]
    write_page(out, "runs.html", title="Comparison of runs", sections=sections)
    return sections


def _compare_runs(paired: PairedRuns, progress: Progress) -> ComparisonSection:
    names = list(paired.points)
    overall, binned = overall_metrics(paired.points[names[0]].gross, paired.unit), bin_metrics(paired.unit)
    statistics = [each.statistic for each in overall] + [each.statistic for each in binned]
    drawn = {name: resample(paired.points[name], statistics) for name in progress.over(names, "Resampling")}

    figures = {name: run[: len(overall)] for name, run in drawn.items()}
    differences = {
        name: [draws - first for draws, first in zip(figures[name], figures[names[0]], strict=True)]
        for name in names[1:]
    }
    bins = (
        _compare_bins(metric, {name: run[index].interval() for name, run in drawn.items()})
        for index, metric in enumerate(binned, start=len(overall))
    )
    return ComparisonSection(
        paired, _tabulate(overall, figures), _tabulate(overall, differences, "+z"), list(filter(None, bins))
    )


def _tabulate(
    columns: Sequence[Metric], rows: dict[str, list[BootstrapDraws]], sign: str = ""
) -> ResultTable:
    """Leave out the columns that no run has a value for."""
    kept = [at for at in range(len(columns)) if any(np.isfinite(row[at].value) for row in rows.values())]
    return ResultTable(
        [columns[at].name for at in kept],
        {
            name: [ResultCell(row[at].interval(), sign + columns[at].style) for at in kept]
            for name, row in rows.items()
        },
    )


def _compare_bins(metric: BinMetric, runs: dict[str, ConfidenceInterval]) -> tuple[Plot, ResultTable] | None:
    known = {name: run for name, run in runs.items() if np.isfinite(run.value).any()}
    if not known:
        return None
    columns = [f"Bin {at + 1}" for at in range(max(len(run.value) for run in known.values()))]
    rows = {name: [ResultCell(each, metric.style) for each in run.rows()] for name, run in known.items()}
    return draw_runs_by_bin(metric, runs), ResultTable(columns, rows)
