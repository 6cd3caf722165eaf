"""Celery, as a doorbell: a message carries a job's id and nothing else."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from trigpoint_server.database import SQLITE_PATIENCE_SECONDS
from trigpoint_server.jobs.tables import Job, Queue

TASK = "trigpoint.run_job"
# A Redis that hangs must keep no sender waiting, and one that vanishes no worker.
_REDIS = {"socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}

log = logging.getLogger(__name__)

# The default is a second, and this transport takes no option for it.
Transport.polling_interval = 0.1


class Broker:
    def __init__(self, url: str | None, home: Path) -> None:
        """With no URL, the embedded broker: a SQLite file that any process on this machine can reach."""
        self._embedded = None if url else home / "broker.db"
        self.celery = Celery(
            "trigpoint", broker=url or f"sqla+sqlite:///{self._embedded}", set_as_current=False
        )
        self.celery.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"max_retries": 0} | (_REDIS if url and url.startswith("redis") else {}),
        )
        if self._embedded:
            self._execute("PRAGMA journal_mode = WAL")
            # Here, under the start-up lock, since kombu makes its tables and queues with no lock of its own.
            with self.celery.connection_for_write() as connection:
                for queue in Queue:
                    connection.default_channel.queue_declare(queue.value)

    def send(self, jobs: Sequence[Job]) -> None:
        """Never raises: the rows are stored, and the sweep will send again."""
        try:
            for job in jobs:
                self.celery.send_task(TASK, [job.id], queue=job.kind.queue.value)
        except Exception as error:  # Each transport has errors of its own.
            log.warning("The broker took no message (%s). Its jobs will be sent again.", type(error).__name__)

    def length(self, queue: Queue) -> int:
        """How many messages wait. A broker that is away has none."""
        try:
            with self.celery.connection_for_read() as connection:
                return int(connection.default_channel.queue_declare(queue.value).message_count)
        except Exception:
            return 0

    def prune(self) -> None:
        """The embedded broker keeps every message that it has delivered."""
        if self._embedded:
            self._execute("DELETE FROM kombu_message WHERE NOT visible")

    def _execute(self, statement: str) -> None:
        assert self._embedded
        with closing(sqlite3.connect(self._embedded, SQLITE_PATIENCE_SECONDS)) as connection, connection:
            connection.execute(statement)
