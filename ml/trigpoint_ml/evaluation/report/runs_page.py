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
    plot_of,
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
    matched: PairedRuns
    figures: ResultTable
    differences: ResultTable
    """From the first run."""
    bins: list[tuple[Plot, ResultTable]]


def write_comparison(out: Path, groups: Sequence[PairedRuns], progress: Progress) -> list[ComparisonSection]:
    parts = progress.split(*(len(group.points) for group in groups))
    sections = [_section(*each) for each in zip(groups, parts, strict=True)]
    write_page(out, "runs.html", title="Comparison of runs", sections=sections)
    return sections


def _section(matched: PairedRuns, progress: Progress) -> ComparisonSection:
    names = list(matched.points)
    overall, binned = headlines(matched.points[names[0]].gross, matched.unit), _by_bin(matched.unit)
    statistics = [each.statistic for each in overall] + [each.statistic for each in binned]
    drawn = {name: resample(matched.points[name], statistics) for name in progress.over(names, "Resampling")}

    figures = {name: own[: len(overall)] for name, own in drawn.items()}
    differences = {
        name: [own - baseline for own, baseline in zip(figures[name], figures[names[0]], strict=True)]
        for name in names[1:]
    }
    bins = (
        _binned(kind, {name: own[index].interval() for name, own in drawn.items()})
        for index, kind in enumerate(binned, start=len(overall))
    )
    return ComparisonSection(
        matched, _grid(overall, figures), _grid(overall, differences, "+z"), list(filter(None, bins))
    )


def _by_bin(unit: str) -> list[_ByBin]:
    error, within = methodcaller("by_bin", "error"), methodcaller("by_bin", "within_bounds")
    return [
        _ByBin("Error by bin", ERROR_BY_BIN, f"mean error, {unit}", error, ".2f"),
        _ByBin("Jaccard index", JACCARD, "Jaccard index", methodcaller("jaccard"), ".0%"),
        _ByBin("Bound accuracy", BOUND_ACCURACY, "within bounds", within, ".0%"),
    ]


def _grid(columns: Sequence[Headline], rows: dict[str, list[BootstrapDraws]], sign: str = "") -> ResultTable:
    """Without the columns that no run has a value for."""
    kept = [at for at in range(len(columns)) if any(np.isfinite(row[at].value) for row in rows.values())]
    return ResultTable(
        [columns[at].name for at in kept],
        {
            name: [ResultCell(row[at].interval(), sign + columns[at].style) for at in kept]
            for name, row in rows.items()
        },
    )


def _binned(kind: _ByBin, runs: dict[str, ConfidenceInterval]) -> tuple[Plot, ResultTable] | None:
    known = {name: own for name, own in runs.items() if np.isfinite(own.value).any()}
    if not known:
        return None
    counts = {len(own.value) for own in known.values()}
    chances = [1 / (2 * count - 1) for count in counts if kind.caption == JACCARD]
    axes = draw_runs_by_bin(runs, kind.axis, shares=kind.style.endswith("%"), dashed=chances)
    rows = {name: [ResultCell(each, kind.style) for each in own.rows()] for name, own in known.items()}
    return plot_of(kind.title, kind.caption, axes), ResultTable(
        [f"Bin {at + 1}" for at in range(max(counts))], rows
    )
