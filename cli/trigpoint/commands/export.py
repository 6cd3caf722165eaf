from pathlib import Path
from typing import Annotated

from typer import Option

from trigpoint.data_folder import open_installation
from trigpoint.options import LabelsOut
from trigpoint.terminal import warn
from trigpoint_ml.errors import InputError
from trigpoint_ml.labels.writer import Format
from trigpoint_server.core.permissions import OPERATOR


def export(
    slug: str,
    format_: Annotated[Format, Option("--format", case_sensitive=False)],
    out: LabelsOut,
    pseudonymise: Annotated[
        bool, Option("--pseudonymise", help="Number images, patients and raters.")
    ] = False,
    key: Annotated[
        Path | None, Option(metavar="CSV", help="Also write what each pseudonym stands for.")
    ] = None,
    drop_bins: Annotated[
        int,
        Option(
            min=0,
            max=49,
            metavar="N",
            help="Leave out cases with an unchecked point in the worst N of 50 bins.",
        ),
    ] = 0,
) -> None:
    """Write a project's points. Those that no person has checked are marked, or left out."""
    from trigpoint_ml.files.output import save
    from trigpoint_ml.files.tables import write_table
    from trigpoint_server.exchange.export import export_labels
    from trigpoint_server.projects import get_project

    if key and not pseudonymise:
        raise InputError("--key lists pseudonyms, so it needs --pseudonymise")
    if key and key.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{key}: the key must not travel with the export; write it elsewhere")
    installation = open_installation()
    with installation.transaction() as session:
        project = get_project(session, OPERATOR, slug)
        exported = export_labels(
            session, installation.store, OPERATOR, project, format_, pseudonymise, drop_bins
        )
    # Only after the commit, so that nothing leaves without its line in the audit trail.
    if key:
        write_table(key, ["pseudonym", "stands_for"], exported.key.items())
    save(exported.content, out)
    for message in exported.warnings:
        warn(message)
