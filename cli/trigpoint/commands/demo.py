from pathlib import Path
from typing import Annotated

from typer import Option

from trigpoint.data_folder import open_installation
from trigpoint.options import Port, ProtocolName, SpacingMm
from trigpoint.terminal import progress_bar


def demo(
    port: Port = 8000,
    data: Annotated[
        Path | None, Option(metavar="FOLDER", help="Real images and their labels, in place of drawn ones.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Where FOLDER holds several, or none.")
    ] = None,
    protocol_name: ProtocolName = "ceph19",
    spacing_mm: SpacingMm = None,
    steps: Annotated[int | None, Option(min=1, help="Caps each stage's steps.")] = None,
) -> None:
    """Train a model, fill a worklist, and serve it. A second run takes up where the first stopped."""
    from trigpoint.demo.preparing import new_login, prepare
    from trigpoint.demo.sources import Drawn, Folder
    from trigpoint.serving import listen, run_server
    from trigpoint_ml.errors import InputError
    from trigpoint_server.models.jobs import Queue
    from trigpoint_server.operations.sweep import sweeping
    from trigpoint_worker.supervisor import workers

    if not data and (labels or spacing_mm or protocol_name != "ceph19"):
        raise InputError("--labels, --protocol and --spacing describe real images, so they need --data")
    source = Folder(data, labels, protocol_name, spacing_mm) if data else Drawn()
    listen("127.0.0.1", port).close()
    installation = open_installation()
    with workers(Queue, installation), sweeping(installation):
        with progress_bar() as progress:
            prepare(installation, source, steps, progress)
        name, password = new_login(installation)

        def announce(address: str) -> None:
            print(f"\nTrigpoint is ready. Ctrl+C stops it.\n\n  address   {address}/projects/{source.slug}")
            print(f"  name      {name}\n  password  {password}\n", flush=True)

        with listen("127.0.0.1", port) as listener:
            run_server(installation, listener, announce)
