"""How long monitoring and agreement take to answer, on PostgreSQL with a year of made-up cases."""

import time
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from fastapi.testclient import TestClient
from sqlalchemy import insert, text
from sqlalchemy.orm import Session

from harness.programs import Postgres
from trigpoint.terminal import print_table
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_server.accounts.accounts import add_token
from trigpoint_server.api.app import create_app
from trigpoint_server.cases.statistics import CORRECTION, FLAGS, PREDICTED, SECONDS
from trigpoint_server.core.permissions import OPERATOR, Role
from trigpoint_server.core.settings import Settings
from trigpoint_server.installation import Installation
from trigpoint_server.models.base import now
from trigpoint_server.models.monitoring import BlindReadScore, DailyTotals
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reviews import BlindRead
from trigpoint_server.projects import add_project

_DAYS, _SCANNERS = 360, 5
_ROWS = (
    "patients (id, created_at, identifier, issuer, name, birth_date, sex) SELECT n, now(), n, '', '', '', ''",
    "split_groups (id, created_at, project_id, key, split_by_lot) SELECT n, now(), 1, n, false",
    "images (id, created_at, project_id, patient_id, split_group_id, file_checksum, pixel_checksum, width,"
    " height, frames, search_text) SELECT n, now(), 1, n, n, n, n, 1, 1, 1, ''",
    "cases (id, created_at, project_id, image_id, frame, state, revision, touched, flags, risk)"
    " SELECT n, now(), 1, n, 1, 'signed', 1, true, 0, 0",
)


def monitoring_routes(cases: int = 100_000, blind_share: float = 0.1) -> None:
    with Postgres(fsync="off") as postgres, TemporaryDirectory() as home:
        installation = Installation(Settings(home=Path(home), database_url=postgres.url()))
        with installation.transaction() as session:
            project = add_project(session, OPERATOR, "ceph", load_protocol("ceph19"))
            token = add_token(session, OPERATOR, "simulated", Role.ADMIN, [])
            fill(session, project, cases, blind_share)
        client = TestClient(create_app(installation), headers={"Authorization": f"Bearer {token}"})
        paths = [*(f"monitoring?days={days}" for days in (28, 91, _DAYS)), "agreement"]
        print_table(["route", "ms", "ms of the web process's CPU"], [_timed(client, path) for path in paths])
        installation.engine.dispose()


def fill(session: Session, project: Project, cases: int, blind_share: float) -> None:
    for rows in _ROWS:
        session.execute(text(f"INSERT INTO {rows} FROM generate_series(1, :cases) n"), {"cases": cases})
    random, names = np.random.default_rng(0), project.protocol.names
    groups: dict[tuple[date, str], list[int]] = defaultdict(list)
    for case in range(1, cases + 1):
        groups[now().date() - timedelta(case % _DAYS), f"Room {random.integers(_SCANNERS) + 1}"].append(case)

    made: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for (day, scanner), ids in groups.items():
        count, key = len(ids), {"project_id": project.id, "day": day, "scanner": scanner}
        sums = {f"{CORRECTION}{number}": (random.gamma(count * number / 3), count) for number in range(1, 6)}
        sums[FLAGS] = random.binomial(count * len(names), 0.2), count * len(names)
        made[DailyTotals].append(
            key | {"sums": sums | {PREDICTED: (0, count), SECONDS: (random.gamma(40 * count), count)}}
        )
        for case in filter(lambda _: random.random() < blind_share, ids):
            errors = random.exponential(1, len(names))
            found = {
                "gross": (errors > 4).sum(),
                "missed": (errors[:5] > 4).sum(),
                "covered": (errors < 2.3).sum(),
            }
            drawn = {
                "case_id": case,
                "split_group_id": case,
                "chance": blind_share,
                "points": len(names),
                "regions": len(names),
            }
            made[BlindReadScore].append(key | drawn | {name: int(each) for name, each in found.items()})
            read = {
                "project_id": project.id,
                "case_id": case,
                "account_id": 1,
                "decisions": {},
                "signed": True,
            }
            made[BlindRead].append(read | {"distances": dict(zip(names, errors, strict=True))})
    for table, values in made.items():
        session.execute(insert(table), values)
    session.execute(text("ANALYZE"))


def _timed(client: TestClient, path: str) -> list[str]:
    times = []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        client.get(f"/api/v1/projects/ceph/{path}").raise_for_status()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [path, *(f"{1000 * median(each):.0f}" for each in zip(*times, strict=True))]


if __name__ == "__main__":
    typer.run(monitoring_routes)
