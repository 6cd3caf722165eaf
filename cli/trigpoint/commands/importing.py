from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.data_folder import open_installation
from trigpoint.options import LABELS_HELP, SpacingMm
from trigpoint.terminal import progress_bar, warn
from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_server.accounts.actor import OPERATOR


def import_(
    slug: str,
    images: Annotated[Path, Argument(help="An image or a folder.")],
    labels: Annotated[Path | None, Option(metavar="FILE", help=LABELS_HELP)] = None,
    spacing_mm: SpacingMm = None,
) -> None:
    """Add images to a project. Those with labels teach; the others go to the worklist."""
    from trigpoint_ml.imaging.finding import find_images
    from trigpoint_ml.labels.reading import read_labels
    from trigpoint_server.labels.importing import import_images
    from trigpoint_server.projects.service import get_project

    installation = open_installation()
    with installation.transaction() as session:
        project = get_project(session, OPERATOR, slug)
    paths = find_images([images])
    if not paths:
        raise InputError(f"{images}: no image was found")
    given = read_labels(labels, project.protocol) if labels else []
    with progress_bar() as progress:
        imported = import_images(installation, OPERATOR, project, paths, given, spacing_mm, progress)

    for reason in imported.left_out:
        warn(reason)
    if imported.unmeasured:
        warn(f"{imported.unmeasured} images state no spacing. Import them again with --spacing.")
    print(f"{imported.new} images stored, {imported.known} stored before, {imported.labelled} with labels")
    refuse_if_any(imported.problems)
