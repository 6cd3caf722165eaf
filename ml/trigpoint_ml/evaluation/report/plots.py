"""The report's plots. Whiskers and bands are 95% intervals."""

from collections.abc import Iterator, Mapping, Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from trigpoint_ml.evaluation.bootstrap import ConfidenceInterval, bootstrap
from trigpoint_ml.evaluation.outcomes import OutcomeTable
from trigpoint_ml.types import Floats

_BLUE, _GREY = "#2563a8", "#666666"
_WIDTH, _HEIGHT, _ROW = 5.2, 3.2, 0.22
_GROUP_WIDTH = 0.8
_HATCHES = ("", "//", "..", "xx")

ERROR_BY_BIN = "It should rise from bin to bin."
JACCARD = "Each bin's overlap with the same quantile of error. Dashed: chance."
BOUND_ACCURACY = "The bounds are of a bin's mean error, so few single errors fall within a middle bin's."


class Plot(NamedTuple):
    title: str
    caption: str
    figure: Figure


def draw_plots(points: OutcomeTable, unit: str) -> Iterator[Plot]:
    """Draw the plots that the predictions have the columns for."""

    def interval(statistic: str, *arguments: object) -> ConfidenceInterval:
        return bootstrap(points, methodcaller(statistic, *arguments))

    mean_error = f"mean error, {unit}"
    errors = _by_name(points.landmarks, interval("by_landmark", "error"), mean_error)
    errors.set_xlim(left=0)
    yield make_plot("Error by landmark", "The mean distance from the label.", errors)

    if not np.isnan(points.mean("covered")):
        coverage = _by_name(points.landmarks, interval("by_landmark", "covered"), "labels inside the region")
        coverage.axvline(0.9, color=_GREY, linestyle="--")
        coverage.xaxis.set_major_formatter(PercentFormatter(1, 0))
        yield make_plot("Coverage", "Each region should hold nine labels in ten.", coverage)

    limits = np.linspace(0, 1.5 * points.gross, 121)
    cumulative = _curve(limits, interval("within", limits), f"error, {unit}", "points")
    yield make_plot("Cumulative error", "The share of points no further off than each distance.", cumulative)

    if not np.isnan(points.gross_auc()):
        shares = np.linspace(0, 1, 201)
        caught = _curve(shares, interval("gross_caught", shares), "points reviewed", "gross errors caught")
        caught.plot([0, 1], [0, 1], color=_GREY, linestyle="--")
        caught.xaxis.set_major_formatter(PercentFormatter(1, 0))
        caption = (
            f"Errors over {points.gross:g} {unit}, reviewing the most uncertain first. Dashed: at random."
        )
        yield make_plot("Errors caught against points reviewed", caption, caught)

    if not points.bins:
        return
    yield make_plot("Error by bin", ERROR_BY_BIN, _bars(interval("by_bin", "error"), mean_error))
    jaccard = _bars(interval("jaccard"), "Jaccard index", shares=True)
    jaccard.axhline(1 / (2 * points.bins - 1), color=_GREY, linestyle="--")
    yield make_plot("Jaccard index", JACCARD, jaccard)
    if not np.isnan(points.mean("within_bounds")):
        within = _bars(interval("by_bin", "within_bounds"), "within bounds", shares=True)
        yield make_plot("Bound accuracy", BOUND_ACCURACY, within)


def make_plot(title: str, caption: str, axes: Axes) -> Plot:
    assert isinstance(axes.figure, Figure)
    return Plot(title, caption, axes.figure)


def _new_axes(height: float = _HEIGHT, width: float = _WIDTH) -> Axes:
    axes = Figure((width, height), layout="constrained").add_subplot(axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    return axes


def _by_name(names: Sequence[str], figures: ConfidenceInterval, label: str) -> Axes:
    axes, rows = _new_axes(1 + _ROW * len(names)), np.arange(len(names))
    axes.hlines(rows, figures.low, figures.high, color=_BLUE)
    axes.plot(figures.value, rows, "o", color=_BLUE)
    # A name between dollar signs is not a formula.
    axes.set_yticks(rows, names, parse_math=False)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return axes


def _curve(x: Floats, shares: ConfidenceInterval, x_label: str, y_label: str) -> Axes:
    axes = _new_axes()
    axes.fill_between(x, shares.low, shares.high, color=_BLUE, alpha=0.2, linewidth=0)
    axes.plot(x, shares.value, color=_BLUE)
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, x[-1]), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return axes


def _bars(figures: ConfidenceInterval, label: str, shares: bool = False) -> Axes:
    axes, bins = _new_axes(), np.arange(1, len(figures.value) + 1)
    axes.bar(bins, figures.value, color=_BLUE, alpha=0.55)
    axes.vlines(bins, figures.low, figures.high, color="black")
    return _label_bins(axes, label, shares)


def _label_bins(axes: Axes, label: str, shares: bool) -> Axes:
    axes.locator_params("x", integer=True)
    axes.set(xlabel="bin, from most to least certain", ylabel=label)
    if shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return axes


def draw_runs_by_bin(
    runs: Mapping[str, ConfidenceInterval], label: str, shares: bool, dashed: Sequence[float]
) -> Axes:
    """Draw a group of bars for each bin, with the runs in their order."""
    axes, width, colours = _new_axes(width=2 * _WIDTH), _GROUP_WIDTH / len(runs), colormaps["tab10"]
    bars = {}
    for place, (name, run) in enumerate(runs.items()):
        if not len(run.value):
            continue
        x = np.arange(1, len(run.value) + 1) + (place + 0.5) * width - _GROUP_WIDTH / 2
        lap, colour = divmod(place, colours.N)
        hatch = _HATCHES[lap % len(_HATCHES)]
        bars[name] = axes.bar(x, run.value, width, color=colours(colour), hatch=hatch, alpha=0.8)
        axes.vlines(x, run.low, run.high, color="black", linewidth=1)
    for level in dashed:
        axes.axhline(level, color="black", linestyle="--", linewidth=1)
    legend = axes.legend(bars.values(), bars, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    # A name between dollar signs is not a formula.
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.grid(visible=False, axis="x")
    return _label_bins(axes, label, shares)
