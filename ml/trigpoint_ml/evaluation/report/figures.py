"""The figures that sum a model up, each with its interval."""

from operator import methodcaller

from trigpoint_ml.evaluation.bootstrap import bootstrap
from trigpoint_ml.evaluation.points import Points

_FIFTH = 0.2


def headline_figures(points: Points, unit: str) -> dict[str, str]:
    gross, near = points.gross, points.gross / 2
    over = f"errors over {gross:g} {unit}"
    return {
        f"Mean error, {unit}": bootstrap(points, lambda own: own.mean("error")).text(".3f"),
        f"Within {near:g} {unit}": bootstrap(points, lambda own: own.within(near)).text(".1%"),
        f"Within {gross:g} {unit}": bootstrap(points, lambda own: own.within(gross)).text(".1%"),
        f"Area under the ROC curve for {over}": bootstrap(points, Points.gross_auc).text(".3f"),
        f"Of {over}, in the riskiest fifth": bootstrap(points, lambda own: own.gross_caught(_FIFTH)).text(
            ".0%"
        ),
        "Points flagged": bootstrap(points, lambda own: own.mean("flagged")).text(".1%"),
        f"Of {over}, flagged": bootstrap(points, Points.gross_flagged).text(".0%"),
        "Inside the 90% region": bootstrap(points, lambda own: own.mean("covered")).text(".1%"),
    }


def landmark_figures(points: Points) -> dict[str, list[str]]:
    """Mean error, share flagged and coverage."""
    columns = [
        [each.text(style) for each in bootstrap(points, methodcaller("by_landmark", column)).rows()]
        for column, style in (("error", ".2f"), ("flagged", ".0%"), ("covered", ".0%"))
    ]
    return {name: cells for name, *cells in zip(points.landmarks, *columns, strict=True)}
