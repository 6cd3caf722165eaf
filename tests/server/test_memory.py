"""What one web process spends on images is bounded."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.service import wait_for
from trigpoint_ml.imaging.limits import claim_memory
from trigpoint_server.core import memory
from trigpoint_server.core.memory import within_memory

MEGABYTE = 10**6


def test_large_work_takes_turns_and_ordinary_work_passes_it():
    running, most, may_end = [], [], threading.Event()

    def large():
        claim_memory(250 * MEGABYTE)
        running.append(1)
        most.append(len(running))
        may_end.wait(60)
        running.pop()

    with ThreadPoolExecutor(5) as threads:
        started = [threads.submit(within_memory, large) for _ in range(5)]
        wait_for(lambda: len(running) == 2, 30)
        assert within_memory(lambda: claim_memory(70 * MEGABYTE) or "shown") == "shown"
        assert len(most) == 2
        may_end.set()
    assert [each.result() for each in started] == [None] * 5
    assert max(most) == 2


def test_a_failure_gives_its_share_back():
    def failing():
        claim_memory(590 * MEGABYTE)
        raise ValueError("damaged")

    for _ in range(2):
        with pytest.raises(ValueError, match="damaged"):
            within_memory(failing)


def test_an_image_that_needs_too_much_is_refused_but_a_stored_one_still_opens(site, monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 4096, (2000, 1500), np.uint16)
    case = site.add_case(dicom_bytes(dicom_dataset(pixels, StudyInstanceUID="1.2")))
    monkeypatch.setattr(memory, "_MAX_ORDINARY_SHARE", 13 * MEGABYTE)
    monkeypatch.setattr(memory, "LARGE", memory.MemoryPool(15 * MEGABYTE))

    file = dicom_bytes(dicom_dataset(pixels + 1))
    refused = site.admin.post("/api/v1/projects/ceph/images", files=[("files", ("large.dcm", file))])
    assert refused.status_code == 422
    assert "large.dcm: needs over the limit of 15 MB of memory" in refused.json()["detail"]
    assert site.stow(file).json()["00081198"]["Value"][0]["00081197"]["Value"] == [0xA700]

    shown = site.admin.get(f"/api/v1/cases/{case['id']}/pixels")
    assert int(shown.headers["content-length"]) == len(shown.content) == pixels.nbytes
    assert pixels.tobytes() in site.admin.get("/dicomweb/ceph/studies/1.2").content
    assert list(site.installation.incoming.iterdir()) == []
