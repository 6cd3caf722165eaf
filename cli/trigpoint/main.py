import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from trigpoint.commands import (
    accounts,
    backup,
    bins,
    compare,
    convert,
    cross_validate,
    demo,
    evaluate,
    export,
    importing,
    measure,
    predict,
    projects,
    records,
    serve,
    train,
    upkeep,
)
from trigpoint_ml.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (train.train, predict.predict, evaluate.evaluate, bins.bins, measure.measure, convert.convert):
    app.command(rich_help_panel="With no server")(command)
for study in (cross_validate.cross_validate, compare.compare):
    app.command(rich_help_panel="With no server")(study)

_SERVICE = "On the data folder (TRIGPOINT_HOME)"
for service_command in (
    demo.demo,
    serve.serve,
    serve.worker,
    upkeep.check,
    upkeep.migrate,
    backup.backup,
    backup.restore,
):
    app.command(rich_help_panel=_SERVICE)(service_command)
app.command("import", rich_help_panel=_SERVICE)(importing.import_)
app.command(rich_help_panel=_SERVICE)(export.export)
for group in (
    accounts.user,
    accounts.token,
    projects.project,
    projects.release,
    records.audit,
    records.patient,
):
    app.add_typer(group, rich_help_panel=_SERVICE, no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("trigpoint"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Anatomical landmarks on medical images, with the doubtful ones sent to a clinician."""


def main() -> None:
    # Between parallel sections torch's threads spin, by default for so long that any other work on the same
    # cores slows them several times over. Workers inherit this.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        app(prog_name="trigpoint")
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}"
            if error.filename
            else f"Error: {error.strerror or error}"
        )
    except Exception as error:
        from trigpoint_server.core.transient_errors import outage

        if (cause := outage(error)) is None:
            raise
        sys.exit(f"Error: {cause}")
