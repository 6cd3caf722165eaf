"""The report on one table of predictions, as one HTML file with its pictures embedded."""

import io
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from trigpoint_ml.evaluation.evaluate import Evaluation
from trigpoint_ml.evaluation.metrics import format_by_landmark, format_overall
from trigpoint_ml.evaluation.outcomes import OutcomeTable
from trigpoint_ml.evaluation.report.plots import draw_plots, draw_worst_cases
from trigpoint_ml.files.output import save
from trigpoint_ml.progress import Progress


def write_report(
    out: Path, title: str, evaluation: Evaluation, images: Mapping[str, Path], progress: Progress
) -> None:
    points = OutcomeTable.of(evaluation.outcomes, evaluation.gross)
    write_page(
        out,
        "page.html",
        title=title,
        evaluation=evaluation,
        gross_errors=points.is_gross.sum(),
        headline=format_overall(points, evaluation.unit),
        landmarks=format_by_landmark(points),
        plots=draw_plots(points, evaluation.unit),
        worst=draw_worst_cases(evaluation, images, progress),
    )


def write_page(out: Path, template: str, **values: object) -> None:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.globals["embedded"] = _embedded
    save(pages.get_template(template).render(values), out)


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
