"""The metrics that sum a model up, each with its confidence interval."""

from operator import methodcaller
from typing import NamedTuple

from trigpoint_ml.evaluation.bootstrap import Statistic, bootstrap
from trigpoint_ml.evaluation.outcomes import OutcomeTable

_FIFTH = 0.2


class Headline(NamedTuple):
    name: str
    statistic: Statistic
    style: str


def headlines(gross: float, unit: str) -> list[Headline]:
    near, over = gross / 2, f"errors over {gross:g} {unit}"
    return [
        Headline(f"Mean error, {unit}", methodcaller("mean", "error"), ".3f"),
        Headline(f"Within {near:g} {unit}", methodcaller("within", near), ".1%"),
        Headline(f"Within {gross:g} {unit}", methodcaller("within", gross), ".1%"),
        Headline(f"Area under the ROC curve for {over}", OutcomeTable.gross_auc, ".3f"),
        Headline(f"Of {over}, in the riskiest fifth", methodcaller("gross_caught", _FIFTH), ".0%"),
        Headline("Points flagged", methodcaller("mean", "flagged"), ".1%"),
        Headline(f"Of {over}, flagged", OutcomeTable.gross_flagged, ".0%"),
        Headline("Inside the 90% region", methodcaller("mean", "covered"), ".1%"),
    ]


def headline_figures(points: OutcomeTable, unit: str) -> dict[str, str]:
    return {
        name: bootstrap(points, statistic).text(style)
        for name, statistic, style in headlines(points.gross, unit)
    }


def landmark_figures(points: OutcomeTable) -> dict[str, list[str]]:
    """Format each landmark's mean error, share flagged and coverage."""
    columns = [
        [each.text(style) for each in bootstrap(points, methodcaller("by_landmark", column)).rows()]
        for column, style in (("error", ".2f"), ("flagged", ".0%"), ("covered", ".0%"))
    ]
    return {name: cells for name, *cells in zip(points.landmarks, *columns, strict=True)}
