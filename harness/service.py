"""The real command, and the real server and workers as separate processes."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from harness.in_process import run_in_process

PROGRAM = [sys.executable, "-m", "trigpoint"]
_FIXED_WORKERS = Path(__file__).with_name("fixed_workers")


def environment(**settings):
    """With none of the developer's own settings, which may name a real database."""
    own = ("TRIGPOINT_", "AWS_", "FSSPEC_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return inherited | {f"TRIGPOINT_{name.upper()}": str(value) for name, value in settings.items()}


def trigpoint(*arguments, check=True, stdin=None, env=None, program=None, cwd=None):
    """In a test, it runs in the test's own process. `program=PROGRAM` gives it a new one."""
    arguments, env = list(map(str, arguments)), env or environment()
    # The benchmarks, which also call this, measure real processes.
    if not program and "PYTEST_CURRENT_TEST" in os.environ:
        done = run_in_process(arguments, stdin, env, cwd)
    else:
        command = [*(program or PROGRAM), *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=env, cwd=cwd)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def wait_for(condition, seconds=180):
    """The condition's first true value. The limit is there to end a hang, and is no target."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def children_of(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(child) for child in listed.stdout.split()]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def stow_request(*files):
    """Keyword arguments for a POST of these DICOM files' bytes."""
    parts = b"".join(
        b"--b0undary\r\nContent-Type: application/dicom\r\n\r\n" + file + b"\r\n" for file in files
    )
    media_type = 'multipart/related; type="application/dicom"; boundary=b0undary'
    return {"content": parts + b"--b0undary--\r\n", "headers": {"Content-Type": media_type}}


class Service(ExitStack):
    def __init__(self, home: Path, program=None, **settings):
        """`program` is another installation's command, whose workers know no fixed model."""
        super().__init__()
        self.home, self.program, self._other_program = home, program or PROGRAM, program
        self.env = environment(home=home, **settings)
        if not program:
            paths = filter(None, [str(_FIXED_WORKERS), self.env.get("PYTHONPATH")])
            self.env["PYTHONPATH"] = os.pathsep.join(paths)
        self.log = home.with_suffix(".log")

    def run(self, *arguments, **options):
        options = {"program": self._other_program} | options
        return trigpoint(*arguments, env=self.env, cwd=self.home.parent, **options)

    def add_user(self, name, role, password, *projects):
        memberships = (f"--project={slug}" for slug in projects)
        self.run("user", "add", name, "--role", role, *memberships, "--password-stdin", stdin=password)

    def token(self, role, *projects):
        memberships = (f"--project={slug}" for slug in projects)
        return self.run("token", "add", f"{role} token", "--role", role, *memberships).stdout.strip()

    def start(self, *command, port=0):
        """Runs `serve`, or another command that serves, and sets `url`."""
        with self.log.open("w") as log:
            arguments = [*self.program, *map(str, command or ["serve"]), "--port", str(port)]
            self.process = subprocess.Popen(
                arguments, env=self.env, cwd=self.home.parent, stdout=log, stderr=log
            )
        self.callback(self.stop)
        self.url = wait_for(self._address, 600)
        httpx.get(f"{self.url}/api/health", timeout=60).raise_for_status()
        return self

    def start_worker(self, *options):
        """Gives the process of `trigpoint worker`, whose children do the work."""
        with self.log.with_suffix(".workers.log").open("a") as log:
            arguments = [*self.program, "worker", *options]
            process = subprocess.Popen(arguments, env=self.env, cwd=self.home.parent, stdout=log, stderr=log)
        self.callback(self.enter_context(process).terminate)
        return process

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return self.enter_context(httpx.Client(base_url=self.url, headers=headers, timeout=60))

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"http://127\.0\.0\.1:\d+", self.log.read_text())
        return found and found[0]


def start_with_a_release(service, model):
    service.run("project", "add", "ceph", "--protocol", "ceph19")
    service.run("release", "add", "ceph", model, "--activate")
    token = service.token("admin")
    client = service.start().client(token)
    client.put("/api/v1/projects/ceph/blind-share", json={"share": 0}).raise_for_status()
    return client


def open_cases(client, slug="ceph"):
    return (
        client.get(f"/api/v1/projects/{slug}/cases", params={"state": "open"})
        .raise_for_status()
        .json()["items"]
    )


def post(client, path):
    client.post("/dicomweb/ceph/studies", **stow_request(path.read_bytes())).raise_for_status()
