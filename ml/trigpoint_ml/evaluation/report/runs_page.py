"""The page that compares runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigpoint_ml.evaluation.bootstrap import BootstrapDraws, ConfidenceInterval, Statistic, resample
from trigpoint_ml.evaluation.headlines import Headline, headlines
from trigpoint_ml.evaluation.report.page import write_page
from trigpoint_ml.evaluation.report.plots import (
    BOUND_ACCURACY,
    ERROR_BY_BIN,
    JACCARD,
    Plot,
    draw_runs_by_bin,
    make_plot,
)
from trigpoint_ml.evaluation.runs import PairedRuns
from trigpoint_ml.progress import Progress


class ResultCell(NamedTuple):
    figure: ConfidenceInterval
    style: str


class ResultTable(NamedTuple):
    columns: list[str]
    rows: dict[str, list[ResultCell]]


class _ByBin(NamedTuple):
    title: str
    caption: str
    axis: str
    statistic: Statistic
    style: str


@dataclass(frozen=True)
class ComparisonSection:
    paired: PairedRuns
    figures: ResultTable
    differences: ResultTable
    """Each other run minus the first."""
    bins: list[tuple[Plot, ResultTable]]


def write_comparison(out: Path, groups: Sequence[PairedRuns], progress: Progress) -> list[ComparisonSection]:
    parts = progress.split(*(len(group.points) for group in groups))
    sections = [_section(*each) for each in zip(groups, parts, strict=True)]
    write_page(out, "runs.html", title="Comparison of runs", sections=sections)
    return sections


def _section(paired: PairedRuns, progress: Progress) -> ComparisonSection:
    names = list(paired.points)
    overall, binned = headlines(paired.points[names[0]].gross, paired.unit), _by_bin(paired.unit)
    statistics = [each.statistic for each in overall] + [each.statistic for each in binned]
    drawn = {name: resample(paired.points[name], statistics) for name in progress.over(names, "Resampling")}

    figures = {name: run[: len(overall)] for name, run in drawn.items()}
    differences = {
        name: [run - baseline for run, baseline in zip(figures[name], figures[names[0]], strict=True)]
        for name in names[1:]
    }
    bins = (
        _binned(kind, {name: run[index].interval() for name, run in drawn.items()})
        for index, kind in enumerate(binned, start=len(overall))
    )
    return ComparisonSection(
        paired, _tabulate(overall, figures), _tabulate(overall, differences, "+z"), list(filter(None, bins))
    )


def _by_bin(unit: str) -> list[_ByBin]:
    error, within = methodcaller("by_bin", "error"), methodcaller("by_bin", "within_bounds")
    return [
        _ByBin("Error by bin", ERROR_BY_BIN, f"mean error, {unit}", error, ".2f"),
        _ByBin("Jaccard index", JACCARD, "Jaccard index", methodcaller("jaccard"), ".0%"),
        _ByBin("Bound accuracy", BOUND_ACCURACY, "within bounds", within, ".0%"),
    ]


def _tabulate(
    columns: Sequence[Headline], rows: dict[str, list[BootstrapDraws]], sign: str = ""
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


def _binned(kind: _ByBin, runs: dict[str, ConfidenceInterval]) -> tuple[Plot, ResultTable] | None:
    known = {name: run for name, run in runs.items() if np.isfinite(run.value).any()}
    if not known:
        return None
    counts = {len(run.value) for run in known.values()}
    chances = [1 / (2 * count - 1) for count in counts if kind.caption == JACCARD]
    axes = draw_runs_by_bin(runs, kind.axis, shares=kind.style.endswith("%"), dashed=chances)
    rows = {name: [ResultCell(each, kind.style) for each in run.rows()] for name, run in known.items()}
    return make_plot(kind.title, kind.caption, axes), ResultTable(
        [f"Bin {at + 1}" for at in range(max(counts))], rows
    )
