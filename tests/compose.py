"""The services of docker-compose.yml, as Compose itself reads them, run as plain processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from harness.needs import program
from harness.programs import Postgres, Redis, Seaweed, free_ports
from harness.service import environment

FILE = Path(__file__).parents[1] / "docker-compose.yml"


def compose_config(variables):
    """It needs no container engine."""
    command = [program("docker-compose"), "--file", FILE, "--env-file", os.devnull, "--profile", "gpu"]
    return subprocess.run(
        [*command, "config", "--format", "json"], env=variables, capture_output=True, text=True
    )


class Cluster(ExitStack):
    """Each process has a data folder of its own, as on separate machines."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.logs = folder, []

    def start_servers(self):
        postgres, redis, s3 = (self.enter_context(each) for each in (Postgres(), Redis(), Seaweed()))
        postgres.execute("CREATE DATABASE trigpoint")
        self.variables = s3.variables | {
            "POSTGRES_PASSWORD": postgres.password,
            "REDIS_PASSWORD": redis.password,
            "TRIGPOINT_SECRET_KEY": "k" * 64,
            "TRIGPOINT_STORE_URL": s3.url,
            "TRIGPOINT_TRUSTED_PROXIES": "127.0.0.1",
        }
        self.services = json.loads(compose_config(self.variables).stdout)["services"]
        self._places = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
        }
        self._ports = {"postgres": {"5432": postgres.port}, "redis": {"6379": redis.port}}
        # The S3 client must look nowhere else for credentials.
        self._shut_in = {
            name: value
            for name, value in s3.variables.items()
            if name not in self.services["web"]["environment"]
        }

    def run(self, service, *command):
        """As `docker compose run` would."""
        command = command or self.services[service]["command"]
        done = subprocess.run(**self._launch(service, command), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, service):
        """Gives the port, which only the web server listens on."""
        (port,) = free_ports(1)
        self.logs.append(self.folder / f"{service}-{port}.log")
        with self.logs[-1].open("w") as log:
            launch = self._launch(service, self.services[service]["command"], port)
            process = subprocess.Popen(**launch, stdout=log, stderr=log)
        self.callback(self.enter_context(process).terminate)
        return port

    def is_healthy(self, service, port=None):
        kind, *command = self.services[service]["healthcheck"]["test"]
        assert kind == "CMD"
        return subprocess.run(**self._launch(service, command, port), capture_output=True).returncode == 0

    def _launch(self, service, command, web_port=None):
        places = self._places | {"0.0.0.0": "127.0.0.1"}
        given = {name: value for name, value in self.services[service]["environment"].items() if value}
        own = {name: _replaced(value, places) for name, value in given.items()}
        variables = (
            environment(home=self.folder / f"{service}-{web_port}", device="cpu") | self._shut_in | own
        )
        port = self._ports.get(service) or ({"8000": web_port} if web_port else {})
        name, *arguments = (_replaced(str(each), places | port) for each in command)
        programs = {"trigpoint": [sys.executable, "-m", "trigpoint"], "python": [sys.executable]}
        return {"args": [*(programs.get(name) or [program(name)]), *arguments], "env": variables}


def _replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, str(new))
    return text
