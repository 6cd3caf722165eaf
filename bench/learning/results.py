"""What each round came to, as tables and a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

from trigpoint.terminal import number, print_table
from trigpoint_ml.types import Record

ARMS = {"risk": "flags by risk", "random": "as many random points", "steps": "no new labels"}


class Round(Record):
    flags: int
    drawn: int
    errors: list[float]
    """Each held-out image's mean, in mm."""

    @property
    def reviewed(self) -> int:
        return self.flags + self.drawn

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        path.with_suffix(".part").write_text(self.model_dump_json())
        path.with_suffix(".part").replace(path)


Results = Mapping[str, Sequence[Round]]


def print_results(results: Results) -> None:
    reviewed = np.cumsum([each.reviewed for each in results["risk"]])
    print_table(
        ["round", "points reviewed", *(f"{ARMS[arm]}, mm" for arm in results)],
        (
            [
                str(index),
                str(points),
                *(number(float(np.mean(results[arm][index].errors))) for arm in results),
            ]
            for index, points in enumerate(reviewed)
        ),
    )
    last = results["risk"][-1].errors
    others = {"the first release": results["risk"][0]} | {
        ARMS[arm]: results[arm][-1] for arm in results if arm != "risk"
    }
    for title, other in others.items():
        low, high = ttest_rel(last, other.errors).confidence_interval()
        change = np.mean(last) - np.mean(other.errors)
        share = change / np.mean(other.errors)
        print(f"Flags by risk against {title}: {change:+.3f} mm ({low:+.3f} to {high:+.3f}), {share:+.1%}")
    print(f"{sum(each.flags for each in results['random'])} of the random arm's points were flags.")
    print("The reviewer is simulated. Intervals are 95%, paired by held-out image.")


def plot_results(results: Results, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.add_subplot()
    for arm, style in zip(results, ("o-", "s-", "^:"), strict=False):
        # With no labels of its own, the last arm stands where the first had trained for as long.
        reviewed = np.cumsum([each.reviewed for each in results["risk" if arm == "steps" else arm]])
        label = f"{ARMS[arm]}, after as many steps" if arm == "steps" else ARMS[arm]
        axes.plot(reviewed, [np.mean(each.errors) for each in results[arm]], style, label=label)
    axes.set(xlabel="points checked by the simulated reviewer", ylabel="mean error on the held-out fold, mm")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=130)
