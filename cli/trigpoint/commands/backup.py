from pathlib import Path
from typing import TYPE_CHECKING

from trigpoint.data_folder import open_installation
from trigpoint.terminal import progress_bar, say
from trigpoint_ml.errors import refuse_if_any

if TYPE_CHECKING:
    from trigpoint_server.backup.making import Contents


def backup(file: Path) -> None:
    """Write all rows and files to FILE. The service may be running."""
    from trigpoint_server.backup.making import back_up

    with progress_bar() as progress:
        contents = back_up(open_installation(), file, progress)
    _report("Backed up", file, contents)


def restore(file: Path) -> None:
    """Fill an empty installation from FILE, on either database."""
    from trigpoint_server.backup import restoring

    with progress_bar() as progress:
        contents = restoring.restore(open_installation(), file, progress)
    _report("Restored", file, contents)


def _report(done: str, file: Path, contents: "Contents") -> None:
    say(f"{done} {contents.rows} rows and {contents.files} files.")
    refuse_if_any(
        [
            f"{file}: lacks the file {each!r}, which was damaged or gone in the store"
            for each in contents.lacking
        ]
    )
