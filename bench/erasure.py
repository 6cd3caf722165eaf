"""What reviewers notice while a patient with many images is erased, on the real server.

One simulated reviewer saves another patient's case ten times a second, and two more read and export the
cases that go. It exits with 1 if a save takes over a second, or if any answer is a 500.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event

import httpx
import numpy as np
import typer

from bench.importing import LONGEST_SAVE_SECONDS, SIDE, saves_during
from harness.dicoms import dicom_bytes, dicom_dataset
from harness.reports import as_moved, placed
from harness.service import Service, stow_request
from trigpoint.terminal import number, print_table

SIGNED = 50
_OF_A_CASE = ("", "/findings", "/history", "/pixels", "/deliveries")


def erasure(images: int = 1000, database_url: str = "") -> None:
    """The database is the embedded one, unless an empty one is named."""
    with TemporaryDirectory() as name, Service(Path(name, "home"), database_url=database_url) as service:
        service.run("project", "add", "ceph", "--protocol", "ceph19")
        token = service.token("admin")
        admin = service.start().client(token)
        _fill(admin, images)
        stopped = Event()
        with ThreadPoolExecutor(2) as pool:
            readers = [pool.submit(_read, service.client(token), images, stopped, seed) for seed in range(2)]
            began = time.perf_counter()
            try:
                waits = saves_during(lambda: _erase(admin), service.client(token), images + 1)
            finally:
                stopped.set()
            seconds = time.perf_counter() - began
            statuses = sum((each.result() for each in readers), Counter[int]())
    print_table(
        ["images", "seconds", "saves", "median save, s", "longest save, s"],
        [[str(images), f"{seconds:.0f}", str(len(waits)), *map(number, (median(waits), max(waits)))]],
    )
    print("The readers got:", ", ".join(f"{count} of {status}" for status, count in sorted(statuses.items())))
    raise typer.Exit(max(waits) > LONGEST_SAVE_SECONDS or 500 in statuses)


def _fill(admin: httpx.Client, images: int) -> None:
    """The last case is another patient's."""
    for seed in range(images + 1):
        pixels = np.random.default_rng(seed).integers(0, 4096, (SIDE, SIDE), np.uint16)
        dataset = dicom_dataset(
            pixels, PatientID="GOES" if seed < images else "STAYS", PixelSpacing=[0.8, 0.8]
        )
        admin.post("/dicomweb/ceph/studies", **stow_request(dicom_bytes(dataset))).raise_for_status()
    for case_id in range(1, images + 1, max(images // SIGNED, 1)):
        body = {"revision": 0, "landmarks": as_moved(placed(SIDE, SIDE)), "sign": True}
        admin.put(f"/api/v1/cases/{case_id}/review", json=body).raise_for_status()
    for state in ("queued", "running"):
        while admin.get("/api/v1/projects/ceph/jobs", params={"state": state}).json()["items"]:
            time.sleep(1)


def _erase(admin: httpx.Client) -> None:
    admin.post("/api/v1/projects/ceph/erasures", json={"patient": "GOES", "wait": False}).raise_for_status()
    while unfinished := admin.get("/api/v1/unfinished-erasures").raise_for_status().json()["items"]:
        assert unfinished[0]["job"]["state"] != "failed", unfinished[0]["job"]["error"]
        time.sleep(0.5)


def _read(client: httpx.Client, images: int, stopped: Event, seed: int) -> Counter[int]:
    choose, statuses = random.Random(seed), Counter[int]()
    while not stopped.wait(0.05):
        of_a_case = f"cases/{choose.randint(1, images)}{choose.choice(_OF_A_CASE)}"
        path = "projects/ceph/export?format=csv" if choose.random() < 0.05 else of_a_case
        statuses[client.get(f"/api/v1/{path}").status_code] += 1
    return statuses


if __name__ == "__main__":
    typer.run(erasure)
