"""The metrics that the reports show, overall and by bin, each with its confidence interval."""

from operator import methodcaller
from typing import NamedTuple

from trigpoint_ml.evaluation.bootstrap import Statistic, bootstrap
from trigpoint_ml.evaluation.outcomes import OutcomeTable


class Metric(NamedTuple):
    name: str
    statistic: Statistic
    style: str


class BinMetric(NamedTuple):
    title: str
    caption: str
    axis: str
    statistic: Statistic
    style: str

    def chance_levels(self, bins: int) -> list[float]:
        """Return what random bins would score, for a metric that has such a level."""
        return [1 / (2 * bins - 1)] if self.statistic is OutcomeTable.jaccard else []


def overall_metrics(gross: float, unit: str) -> list[Metric]:
    near, over = gross / 2, f"errors over {gross:g} {unit}"
    return [
        Metric(f"Mean error, {unit}", methodcaller("mean", "error"), ".3f"),
        Metric(f"Within {near:g} {unit}", methodcaller("within", near), ".1%"),
        Metric(f"Within {gross:g} {unit}", methodcaller("within", gross), ".1%"),
        Metric(f"Area under the ROC curve for {over}", OutcomeTable.gross_auc, ".3f"),
        Metric(f"Of {over}, in the riskiest fifth", methodcaller("gross_caught", 0.2), ".0%"),
        Metric("Points flagged", methodcaller("mean", "flagged"), ".1%"),
        Metric(f"Of {over}, flagged", OutcomeTable.gross_flagged, ".0%"),
        Metric("Inside the 90% region", methodcaller("mean", "covered"), ".1%"),
    ]


def bin_metrics(unit: str) -> list[BinMetric]:
    error, within = methodcaller("by_bin", "error"), methodcaller("by_bin", "within_bounds")
    overlap = "Each bin's overlap with the same quantile of error. Dashed: chance."
    bounds = "The bounds are of a bin's mean error, so few single errors fall within a middle bin's."
    return [
        BinMetric("Error by bin", "It should rise from bin to bin.", f"mean error, {unit}", error, ".2f"),
        BinMetric("Jaccard index", overlap, "Jaccard index", OutcomeTable.jaccard, ".0%"),
        BinMetric("Bound accuracy", bounds, "within bounds", within, ".0%"),
    ]


def format_overall(points: OutcomeTable, unit: str) -> dict[str, str]:
    return {
        name: bootstrap(points, statistic).text(style)
        for name, statistic, style in overall_metrics(points.gross, unit)
    }


def format_by_landmark(points: OutcomeTable) -> dict[str, list[str]]:
    """Format each landmark's mean error, share flagged and coverage."""
    columns = [
        [each.text(style) for each in bootstrap(points, methodcaller("by_landmark", column)).rows()]
        for column, style in (("error", ".2f"), ("flagged", ".0%"), ("covered", ".0%"))
    ]
    return {name: cells for name, *cells in zip(points.landmarks, *columns, strict=True)}
