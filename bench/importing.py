"""How long a reviewer's save waits while thousands of labelled images are imported, on the real server.

The reviewer is simulated, and saves ten times a second. It exits with 1 if a save takes over a second.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import typer

from bench.cluster import peak_megabytes
from harness.dicoms import dicom_bytes, dicom_dataset
from harness.fixed_model import SMALLEST
from harness.service import Service, open_cases, stow_request
from trigpoint.terminal import number, print_table
from trigpoint_ml.protocols.protocol import load_protocol

LONGEST_SAVE_SECONDS = 1.0
SIDE = 256


def importing(images: int = 6000, database_url: str = "") -> None:
    """Each step has 19 points an image. The database is the embedded one, unless an empty one is named."""
    with TemporaryDirectory() as name, Service(Path(name, "home"), database_url=database_url) as service:
        folder = Path(name)
        _write_images(folder / "images", images)
        first, second, third = (_write_labels(folder, images, rater) for rater in "ABC")
        service.run("project", "add", "ceph", "--protocol", "ceph19")
        admin_token, reviewer_token = service.token("admin"), service.token("reviewer", "ceph")
        admin, reviewer = service.start().client(admin_token), service.client(reviewer_token)
        admin.post("/dicomweb/ceph/studies", **stow_request(_image(images))).raise_for_status()
        (case,) = open_cases(admin)

        steps: dict[str, Callable[[], object]] = {
            "nothing": lambda: time.sleep(5),
            "trigpoint import": lambda: service.run("import", "ceph", folder / "images", "--labels", first),
            "upload, until its answer": lambda: _upload(admin, second, background=False),
            "upload, by a worker": lambda: _await(admin, _upload(admin, third, background=True), "imported"),
            "undoing that": lambda: _undo_last(admin),
            "exporting all": lambda: admin.get(
                "/api/v1/projects/ceph/export", timeout=3600
            ).raise_for_status(),
            "a training's snapshot": lambda: _begin_training(admin),
        }
        rows, longest = [], 0.0
        for step, work in steps.items():
            began = time.perf_counter()
            waits = saves_during(work, reviewer, case["id"])
            seconds, longest = time.perf_counter() - began, max(longest, *waits)
            rows.append([step, f"{seconds:.0f}", str(len(waits)), *map(number, (median(waits), max(waits)))])
        print_table([f"with {images} images", "seconds", "saves", "median save, s", "longest save, s"], rows)
        print(f"The web process held {peak_megabytes(service.process.pid):.0f} MB at most.")
    raise typer.Exit(longest > LONGEST_SAVE_SECONDS)


def saves_during(work: Callable[[], object], reviewer: httpx.Client, case_id: int) -> list[float]:
    waits: list[float] = []
    case = reviewer.get(f"/api/v1/cases/{case_id}").raise_for_status().json()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not (waits and working.done()):
            moved = {"name": "sella", "status": "moved", "x": len(waits) % SIDE, "y": 9}
            body, began = {"revision": case["revision"], "landmarks": [moved]}, time.perf_counter()
            case = reviewer.put(f"/api/v1/cases/{case_id}/review", json=body).raise_for_status().json()
            waits.append(time.perf_counter() - began)
            time.sleep(0.1)
        working.result()
    return waits


def _upload(admin: httpx.Client, labels: Path, background: bool) -> int:
    files, query = {"file": (labels.name, labels.read_bytes())}, {"background": background}
    answer = admin.post("/api/v1/projects/ceph/labels", files=files, params=query, timeout=3600)
    return int(answer.raise_for_status().json()["id"])


def _undo_last(admin: httpx.Client) -> None:
    import_id = admin.get("/api/v1/projects/ceph/imports").raise_for_status().json()["items"][0]["id"]
    admin.post(f"/api/v1/imports/{import_id}/undoing").raise_for_status()
    _await(admin, import_id, "undone")


def _begin_training(admin: httpx.Client) -> None:
    """Until its first stage, by when it has its labels."""
    started = admin.post("/api/v1/projects/ceph/trainings", json={"settings": SMALLEST}).raise_for_status()
    job = f"/api/v1/jobs/{started.json()['id']}"
    while not (shown := admin.get(job).raise_for_status().json())["stage"]:
        assert shown["state"] != "failed", shown["error"]
        time.sleep(1)
    admin.post(f"{job}/cancellation")


def _await(admin: httpx.Client, import_id: int, state: str) -> None:
    while (shown := admin.get(f"/api/v1/imports/{import_id}").raise_for_status().json())["state"] != state:
        assert shown["state"] != "stopped", shown["job"]["error"]
        time.sleep(1)


def _image(seed: int) -> bytes:
    pixels = np.random.default_rng(seed).integers(0, 4096, (SIDE, SIDE), np.uint16)
    return bytes(dicom_bytes(dicom_dataset(pixels, PatientID=f"P{seed}", PixelSpacing=[0.8, 0.8])))


def _write_images(folder: Path, count: int) -> None:
    folder.mkdir()
    for seed in range(count):
        (folder / f"{seed}.dcm").write_bytes(_image(seed))


def _write_labels(folder: Path, images: int, rater: str) -> Path:
    random, names = np.random.default_rng(ord(rater)), load_protocol("ceph19").names
    rows = (
        f"{image}.dcm,{name},{x:.2f},{y:.2f},{rater}\n"
        for image in range(images)
        for name, (x, y) in zip(names, random.uniform(2, SIDE - 2, (len(names), 2)), strict=True)
    )
    path = folder / f"{rater}.csv"
    path.write_text("image,landmark,x,y,rater\n" + "".join(rows))
    return path


if __name__ == "__main__":
    typer.run(importing)
