"""Several runs in one plot."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from trigpoint_ml.evaluation.bootstrap import Interval
from trigpoint_ml.evaluation.report.plots import new_axes

_WIDTH, _GROUP = 10.4, 0.8
_HATCHES = ("", "//", "..", "xx")


def by_bin(runs: Mapping[str, Interval], label: str, shares: bool, dashed: Sequence[float]) -> Axes:
    """A group of bars for each bin, with the runs in their order."""
    axes, width, colours = new_axes(width=_WIDTH), _GROUP / len(runs), colormaps["tab10"]
    bars = {}
    for place, (name, own) in enumerate(runs.items()):
        if not len(own.value):
            continue
        x = np.arange(1, len(own.value) + 1) + (place + 0.5) * width - _GROUP / 2
        lap, colour = divmod(place, colours.N)
        hatch = _HATCHES[lap % len(_HATCHES)]
        bars[name] = axes.bar(x, own.value, width, color=colours(colour), hatch=hatch, alpha=0.8)
        axes.vlines(x, own.low, own.high, color="black", linewidth=1)
    for level in dashed:
        axes.axhline(level, color="black", linestyle="--", linewidth=1)
    legend = axes.legend(bars.values(), bars, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    # A name between dollar signs is not a formula.
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.locator_params("x", integer=True)
    axes.grid(visible=False, axis="x")
    axes.set(xlabel="bin, from most to least certain", ylabel=label)
    if shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return axes
