"""The command, run in the test's own process, which saves the seconds that a new Python takes to start."""

import io
import os
import sys
from contextlib import ExitStack, chdir, contextmanager
from subprocess import CompletedProcess
from unittest.mock import patch

from sqlalchemy import Engine, event

from trigpoint.main import main


def run_in_process(arguments, stdin, env, cwd):
    """As `subprocess.run`. An error that the command does not catch is raised here."""
    streams = {
        name: io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8", write_through=True)
        for name, content in {"stdin": stdin or "", "stdout": "", "stderr": ""}.items()
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(sys, argv=["trigpoint", *arguments], **streams))
        stack.enter_context(patch.dict(os.environ, env, clear=True))
        stack.enter_context(chdir(cwd or "."))
        stack.enter_context(_closing_databases())
        status = _exit_status()
    stdout, stderr = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    return CompletedProcess(arguments, status, stdout, stderr)


def _exit_status():
    try:
        main()
    except SystemExit as end:
        if not isinstance(end.code, str):
            return end.code or 0
        print(end.code, file=sys.stderr)
        return 1
    return 0


@contextmanager
def _closing_databases():
    """The command leaves that to the end of its process."""
    engines = set()

    def note(connection):
        engines.add(connection.engine)

    event.listen(Engine, "engine_connect", note)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", note)
        for engine in engines:
            engine.dispose()
