"""Simulated reviewers on the databases that `bench.fill` left, with PostgreSQL, Redis and S3.

Each looks at the worklist, opens the next case with its 9 MB of pixels, saves three times and signs, with a
random pause before each of those six steps. A worker writes the signed cases' DICOM results meanwhile.
"""

import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import typer
from sqlalchemy import select

from bench.cluster import Cluster, peak_megabytes, review_of
from bench.fill import FOLDER, SAVES, SIZES
from harness.programs import Postgres
from harness.service import wait_for
from trigpoint.terminal import number, print_table
from trigpoint_server.core.broker import Queue
from trigpoint_server.core.permissions import Role
from trigpoint_server.models.jobs import UNFINISHED, Job
from trigpoint_worker.supervisor import supervise_workers

PROJECT = "/api/v1/projects/ceph"
Times = dict[str, list[float]]


def load(
    folder: Path = FOLDER, reviewers: int = 20, pause: float = 2, seconds: float = 120, webs: int = 2
) -> None:
    """PAUSE is the mean of an exponential distribution, in seconds. SECONDS is for each database."""
    with Postgres(folder / "postgres") as postgres:
        urls = [postgres.url(f"cases_{size}") for size in SIZES]
        runs = [_run(url, folder, reviewers, pause, seconds, webs) for url in urls]
    (few, _), (many, _) = runs
    rows = [
        [
            name,
            str(len(many[name])),
            *(f"{np.median(each[name]):.0f} / {np.percentile(each[name], 95):.0f}" for each in (few, many)),
            number(np.percentile(many[name], 95) / np.percentile(few[name], 95)),
        ]
        for name in many
    ]
    print("Median / 95th percentile, in ms:")
    print_table(["request", "times", *(f"{size} cases" for size in SIZES), "ratio of 95ths"], rows)
    print(f"A web process's peak was {max(memory for _, memory in runs):.0f} MB.")


def _run(
    url: str, folder: Path, reviewers: int, pause: float, seconds: float, webs: int
) -> tuple[Times, float]:
    with Cluster(url) as cluster, supervise_workers([Queue.DELIVER], cluster.installation):
        for path in (folder / "files").iterdir():
            cluster.installation.store.put(path)
        servers = [cluster.machine().start("serve", "--no-workers") for _ in range(webs)]
        clients = [
            cluster.client(f"simulated {each}", Role.REVIEWER, servers[each % webs].url)
            for each in range(reviewers)
        ]
        # Cases that are not timed, after which every process has loaded all that it needs.
        for http in clients[:webs]:
            _review(http, defaultdict(list), random.Random(0), pause=0)
        with cluster.installation.transaction() as session:
            wait_for(lambda: not session.scalar(select(Job.id).where(Job.state.in_(UNFINISHED)).limit(1)))

        times: Times = defaultdict(list)
        end = time.monotonic() + seconds

        def work(http: httpx.Client, seed: int) -> None:
            chance = random.Random(seed)
            # So that they do not all open a case in the same second.
            time.sleep(chance.uniform(0, (SAVES + 3) * pause))
            while time.monotonic() < end:
                _review(http, times, chance, pause)

        with ThreadPoolExecutor(reviewers) as threads:
            list(threads.map(work, clients, range(reviewers)))
        return times, max(peak_megabytes(each.process.pid) for each in servers)


def _review(http: httpx.Client, times: Times, chance: random.Random, pause: float) -> None:
    def timed(name: str, method: str, path: str, **request: Any) -> httpx.Response:
        started = time.perf_counter()
        answer = http.request(method, path, **request).raise_for_status()
        times[name].append((time.perf_counter() - started) * 1000)
        return answer

    def think() -> None:
        time.sleep(pause * chance.expovariate(1))

    think()
    timed("the project, with its counts", "GET", PROJECT)
    timed("the worklist", "GET", f"{PROJECT}/cases", params={"state": "open", "limit": 50})
    think()
    case = timed("opening the next case", "POST", f"{PROJECT}/next-case").json()["case"]
    path = f"/api/v1/cases/{case['id']}"
    timed("opening a case by its id", "GET", path)
    timed("its pixels", "GET", f"{path}/pixels")
    for save in range(SAVES + 1):
        think()
        body = review_of(case, 100 + save, sign=save == SAVES)
        case = timed("signing" if body["sign"] else "saving", "PUT", f"{path}/review", json=body).json()


if __name__ == "__main__":
    typer.run(load)
