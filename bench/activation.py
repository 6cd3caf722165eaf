"""What an activation and a new flag policy do to thousands of open cases, on the real server and workers.

The model has fixed answers, since only the order of the work is measured. It exits with 1 if the worklist
shrinks, or if a new image waits for more than the case that was being predicted as it came.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import typer
from sqlalchemy import ColumnElement, func, select

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.fixed_model import write_fixed_model
from harness.service import Service, start_with_a_release, stow_request, wait_for
from trigpoint.terminal import number, print_table
from trigpoint_server.core.settings import Settings
from trigpoint_server.installation import Installation
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case, CaseState, Prediction
from trigpoint_server.models.jobs import UNFINISHED, Job

NEW_IMAGES = 10
_A_REQUEST = 100


def activation(cases: int = 3000) -> None:
    with TemporaryDirectory() as folder, Service(Path(folder, "home")) as service:
        model = write_fixed_model(Path(folder, "model"))
        admin = start_with_a_release(service, model)
        service.run("release", "add", "ceph", model)
        installation = Installation(Settings(home=service.home, database_url=None, broker_url=None))
        for first in range(0, cases, _A_REQUEST):
            _send(admin, range(first, min(cases, first + _A_REQUEST)))
        _await_jobs(installation)

        rows, is_met = [], True
        for change, method, path, body in (
            ("activation", "POST", "releases/2/activation", {"reason": "a benchmark"}),
            ("flag policy", "PUT", "projects/ceph/flag-policy", {"rule": "budget", "share": 0.05}),
        ):
            before, predictions = _count(installation, Case.id > 0), _count(installation, Prediction.id > 0)
            began = time.perf_counter()
            admin.request(method, f"/api/v1/{path}", json=body).raise_for_status()
            answered = time.perf_counter() - began
            reviewable = _count(installation, Case.state == CaseState.OPEN)
            ahead, waits = zip(*(_new_image(admin, installation) for _ in range(NEW_IMAGES)), strict=True)
            _await_jobs(installation)
            again = _count(installation, Prediction.id > 0) - predictions - NEW_IMAGES
            rows.append(
                [change, number(answered), f"{reviewable} of {before}", str(max(ahead)), number(max(waits))]
            )
            rows[-1] += [str(again), f"{time.perf_counter() - began:.0f}"]
            is_met &= reviewable == before and max(ahead) <= 1
        installation.engine.dispose()
    heads = ["answer, s", "reviewable", "most cases ahead of a new image", "its longest wait, s"]
    print_table(["change", *heads, "predicted again", "all done, s"], rows)
    raise typer.Exit(not is_met)


def _send(admin: httpx.Client, seeds: range) -> None:
    pictures = (np.random.default_rng(seed).integers(0, 255, (100, 80), np.uint8) for seed in seeds)
    files = (dicom_bytes(dicom_dataset(each, PixelSpacing=[2.1, 2.1])) for each in pictures)
    admin.post("/dicomweb/ceph/studies", **stow_request(*files)).raise_for_status()


def _new_image(admin: httpx.Client, installation: Installation) -> tuple[int, float]:
    """How many cases were predicted between its acknowledgement and its own, and in how many seconds."""
    case_id = _count(installation, Case.id > 0) + 1
    _send(admin, range(case_id, case_id + 1))
    acknowledged = now()
    wait_for(lambda: _count(installation, Prediction.case_id == case_id))
    with installation.transaction() as session:
        own = session.scalars(select(Prediction).where(Prediction.case_id == case_id)).one()
    ahead = _count(installation, (Prediction.created_at > acknowledged) & (Prediction.id < own.id))
    return ahead, max(0, (own.created_at - acknowledged).total_seconds())


def _await_jobs(installation: Installation) -> None:
    wait_for(lambda: not _count(installation, Job.state.in_(UNFINISHED)), 3600)


def _count(installation: Installation, condition: ColumnElement[bool]) -> int:
    with installation.transaction() as session:
        return session.execute(select(func.count()).where(condition)).scalar_one()


if __name__ == "__main__":
    typer.run(activation)
