"""Work that a request waits for, done in a process of its own.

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
Result = TypeVar("Result")

_ONE_AT_A_TIME = threading.Lock()


def in_child_process(
    work: Callable[Concatenate[Installation, Arguments], Result],
    installation: Installation,
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Result:
    """Returns or raises what `work`, a module's function, does."""
    # Through a pipe, since anyone on the machine can list a program's arguments, and these hold passwords.
    request = pickle.dumps((work, installation.settings, arguments, options))
    with _ONE_AT_A_TIME:
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True)
    answer: Result | Exception = pickle.loads(done.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _main() -> None:
    work, settings, arguments, options = pickle.load(sys.stdin.buffer)
    try:
        answer = work(Installation(settings), *arguments, **options)
    except Exception as error:  # The web process answers for it, and logs it without its words.
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
