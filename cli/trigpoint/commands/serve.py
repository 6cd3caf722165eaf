import signal
import sys
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from trigpoint.data_folder import open_installation
from trigpoint.options import Port
from trigpoint.terminal import say

if TYPE_CHECKING:
    from trigpoint_server.core.installation import Installation


def serve(
    host: str = "127.0.0.1",
    port: Port = 8000,
    dicom_port: Annotated[
        int | None,
        Option(min=0, max=65535, envvar="TRIGPOINT_DICOM_PORT", help="Take C-STORE and C-ECHO on this port."),
    ] = None,
    no_workers: Annotated[bool, Option("--no-workers", help="Leave the jobs to `trigpoint worker`.")] = False,
) -> None:
    """Run the web server, with one worker each for predictions, trainings and deliveries."""
    from trigpoint.serving import listen, run_server
    from trigpoint_server.ingest.c_store import listening
    from trigpoint_server.models.jobs import Queue
    from trigpoint_server.operations.sweep import sweeping
    from trigpoint_worker.supervisor import workers

    installation = _open_as_a_service()
    home = installation.settings.home
    with (
        listen(host, port) as listener,
        listening(installation, host, dicom_port) as bound,
        workers([] if no_workers else Queue, installation),
        sweeping(installation),
    ):
        if bound:
            say(f"Taking DICOM associations on port {bound}")
        run_server(installation, listener, lambda address: say(f"Serving {home} at {address}"))


def worker(
    queue: Annotated[
        Literal["predict", "train"] | None,
        Option(help="With none, a process for each. `predict` brings the one that delivers."),
    ] = None,
) -> None:
    """Run workers with no web server."""
    from trigpoint_server.models.jobs import Queue
    from trigpoint_worker.supervisor import workers

    installation = _open_as_a_service()
    queues = {"predict": [Queue.PREDICT, Queue.DELIVER], "train": [Queue.TRAIN], None: list(Queue)}[queue]
    with workers(queues, installation):
        say(f"Taking jobs from: {', '.join(queues)}")
        signal.pause()


def _open_as_a_service() -> "Installation":
    from trigpoint_server.core.logs import log_as_json

    installation = open_installation()
    log_as_json(installation.settings.log_level)
    # An orderly end, so that the jobs under way go straight back to their queues.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    return installation
