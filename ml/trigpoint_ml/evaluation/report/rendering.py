"""One HTML file that needs nothing beside it."""

import io
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from trigpoint_ml.labels.saving import save


def write_page(out: Path, template: str, **values: object) -> None:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.globals["embedded"] = _embedded
    save(pages.get_template(template).render(values), out)


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
