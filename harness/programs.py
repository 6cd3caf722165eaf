"""The real PostgreSQL, Redis and S3 server, on loopback. Each can be killed and started again."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import redis
import s3fs

from harness.needs import program
from harness.service import children_of, environment, is_running, wait_for


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


class _Program(ExitStack):
    user = None

    def __init__(self, kept=None):
        """Its data goes in a temporary folder, or in `kept`."""
        super().__init__()
        self.folder = kept or Path(self.enter_context(TemporaryDirectory(prefix="trigpoint-")))
        password = self.folder / "password"
        if not password.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            password.write_text(secrets.token_hex(16))
        self.password = password.read_text()
        self.process = None
        self.callback(self.kill)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def start(self):
        log = self.folder / "log"
        command = list(map(str, self.command()))
        with log.open("a") as output:
            # SeaweedFS would take its keys from any AWS variables that it inherited.
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self.folder, user=self.user, env=environment()
            )
        wait_for(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        """With all its children, and no chance to save anything."""
        if self.process is None or self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)
        children = children_of(self.process.pid)
        for child in children:
            os.kill(child, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        wait_for(lambda: not any(map(is_running, children)))


class Postgres(_Program):
    def __init__(self, kept=None, **settings):
        # Debian keeps these off the path.
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
        initdb = Path(program("initdb", *map(str, debian)))
        super().__init__(kept)
        (self.port,) = free_ports(1)
        self._server = initdb.with_name("postgres")
        self._settings = settings | {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        if os.geteuid() == 0:
            self.user = "nobody"
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        options = "--username=trigpoint --auth=scram-sha-256 --pwfile=password --encoding=UTF8 --no-locale"
        command = [initdb, "data", "--no-sync", *options.split()]
        if not (self.folder / "data").exists():
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, user=self.user)
        self.callback(self._stop)

    def command(self):
        settings = (f"--{name}={value}" for name, value in self._settings.items())
        return [self._server, "-D", "data", "-p", self.port, *settings]

    def answers(self):
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True
        return False

    def url(self, database="postgres"):
        return f"postgresql://trigpoint:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, template="template1"):
        name = f"test_{secrets.token_hex(8)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        return name

    def _stop(self):
        """A kill would leave its shared memory behind."""
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()


class Redis(_Program):
    """It saves nothing, so a kill loses every message."""

    def __init__(self):
        self._server = program("redis-server")
        super().__init__()
        (self.port,) = free_ports(1)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", self.port]
        return [self._server, *address, "--requirepass", self.password, "--save", ""]

    def answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class Seaweed(_Program):
    """SeaweedFS's S3 gateway, with one bucket."""

    url = "s3://trigpoint/store"

    def __init__(self):
        self._server = program("weed")
        super().__init__()
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": self._endpoint,
            "AWS_ACCESS_KEY_ID": "trigpoint",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        key = {"accessKey": "trigpoint", "secretKey": self.password}
        identity = {"name": "trigpoint", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        options = self._ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "master.electionTimeout": "1s",
            "volume.max": 30,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        return [self._server, "server", *(f"-{name}={value}" for name, value in options.items())]

    def answers(self):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self._ports["s3.port"])):
                return False
        files = s3fs.S3FileSystem(key="trigpoint", secret=self.password, endpoint_url=self._endpoint)
        with suppress(OSError):
            files.makedirs("trigpoint", exist_ok=True)
            files.pipe("trigpoint/ready", b"yes")
            return True
        return False
