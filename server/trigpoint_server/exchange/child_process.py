"""Large work that a request waits for, done in a process of its own.

Seconds of pure Python in the web process would hold up every save, which needs the interpreter's lock, and
the memory that they take would never be given back.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from trigpoint_server.installation import Installation

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_ONE_AT_A_TIME = threading.Lock()


def run_in_child_if(
    is_large: bool,
    work: Callable[Concatenate[Installation, Arguments], Returned],
    installation: Installation,
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Returned:
    """Return or raise what `work`, a top-level function, does. Small work runs in this process."""
    if not is_large:
        return work(installation, *arguments, **options)
    # The settings hold passwords, so they go by pipe: anyone on the machine can list a program's arguments.
    request = pickle.dumps((work, installation.settings, arguments, options))
    with _ONE_AT_A_TIME:
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True)
    outcome: Returned | Exception = pickle.loads(done.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _main() -> None:
    work, settings, arguments, options = pickle.load(sys.stdin.buffer)
    try:
        outcome = work(Installation(settings), *arguments, **options)
    except Exception as error:  # The web process handles it, and logs it without its message.
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
