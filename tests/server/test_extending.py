"""A new kind of job, and a new kind of destination, each take one new file and one line in a registry."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trigpoint_server
import trigpoint_worker

TOY_JOB = """
from trigpoint_server.jobs.queue import Payload

class Greeting(Payload):
    times: int

def greet(installation, lease, progress, payload: Greeting):
    print("hello" * payload.times)
"""
TOY_DESTINATION = """
from pathlib import Path
from typing import Literal
from trigpoint_server.delivery.kinds.base import DestinationKind, SecretSource

class Folder(DestinationKind):
    secret_source = SecretSource.ENTERED
    kind: Literal["folder"]
    path: Path

    def send(self, message, secret):
        (self.path / message.event.type).write_text(f"{len(message.files)} files, {secret}")

    def check(self, secret):
        return f"it has {self.path.name}"
"""
USER = """
import sys
from pathlib import Path
from tests.server.conftest import Site
from trigpoint_server.core.broker import Queue
from trigpoint_server.core.settings import Settings
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job

folder = Path(sys.argv[1])
site = Site(Settings(home=folder / "home"))
with site.installation.transaction() as session:
    for times in ("2", "many"):
        enqueue(session, Job(project_id=1, kind=JobKind.GREET, payload={"times": times}))
print(site.installation.broker.length(Queue.DELIVER))
site.work()
print(*(job["state"] for job in site.get("/projects/ceph/jobs", kind="greet")["items"]))

body = {"name": "Toy", "target": {"kind": "folder", "path": str(folder)}, "secret": "sesame"}
site.admin.post("/api/v1/projects/ceph/destinations", json=body).raise_for_status()
print(site.admin.post("/api/v1/destinations/1/test").json()["detail"])
site.sign_by_hand(site.add_case())
site.work()
print((folder / "case.signed").read_text())
print(site.app.openapi()["components"]["schemas"]["Folder"]["x-secret"])
print("torch" in sys.modules)
"""


def edit(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_toy_kinds_are_queued_run_and_served_by_the_api(tmp_path):
    server, worker = (
        shutil.copytree(each.__path__[0], tmp_path / each.__name__, ignore=shutil.ignore_patterns("static"))
        for each in (trigpoint_server, trigpoint_worker)
    )
    (worker / "handlers/toy.py").write_text(TOY_JOB)
    edit(
        server / "models/job_registry.py",
        "    ERASE =",
        '    GREET = "greet", Queue.DELIVER, "toy:greet"\n    ERASE =',
    )
    (server / "delivery/kinds/toy.py").write_text(TOY_DESTINATION)
    edit(server / "delivery/kinds/registry.py", "import dicomweb,", "import toy, dicomweb,")
    edit(server / "delivery/kinds/registry.py", "| dimse.Dimse", "| dimse.Dimse | toy.Folder")

    environment = {name: value for name, value in os.environ.items() if not name.startswith("TRIGPOINT_")}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, [tmp_path, Path(__file__).parents[2], *sys.path]))
    done = subprocess.run(
        [sys.executable, "-c", USER, tmp_path], env=environment, capture_output=True, text=True, check=False
    )

    assert done.stdout.splitlines() == [
        "2",
        "hellohello",
        "failed succeeded",
        f"it has {tmp_path.name}",
        "2 files, sesame",
        "entered",
        "False",
    ], done.stderr
