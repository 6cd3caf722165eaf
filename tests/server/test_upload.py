import asyncio
import io
import tracemalloc

import numpy as np
import PIL.Image
import pytest
from fastapi import Request
from fastapi.datastructures import Headers
from fastapi.testclient import TestClient

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_server.api import uploads

PIXELS = np.arange(20 * 12, dtype=np.uint8).reshape(20, 12)


def encoded(pixels, format_):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, format_)
    return file.getvalue()


def upload(site, files, **query):
    return site.admin.post(
        "/api/v1/projects/ceph/images", files=[("files", each) for each in files], params=query
    )


def test_each_file_has_its_own_result(site):
    png = encoded(PIXELS, "PNG")
    files = [
        ("röntgen.png", png),
        ("notes.txt", b"hello"),
        ("again.bmp", encoded(PIXELS, "BMP")),
        ("cut.png", png[:50]),
    ]
    items = upload(site, files).json()["items"]

    assert [(item["name"], item["result"]) for item in items] == [
        ("röntgen.png", "stored"),
        ("notes.txt", "refused"),
        ("again.bmp", "already_stored"),
        ("cut.png", "refused"),
    ]
    assert items[0]["case_ids"] == items[2]["case_ids"] == [case["id"] for case in site.cases()]
    assert all(item["reason"] for item in items[1::2])
    assert len(site.stored_files()) == 1


def test_when_every_file_is_bad_the_request_fails_and_names_them(site):
    response = upload(site, [("notes.txt", b"hello")])

    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["detail"].startswith("notes.txt: ")


def test_a_given_spacing_serves_only_images_that_state_none(site):
    files = [("a.png", encoded(PIXELS, "PNG")), ("b.dcm", dicom_bytes(dicom_dataset(PIXELS)))]
    upload(site, files, spacing=0.1)

    assert [site.case(case["id"])["spacing_mm"]["x"] for case in site.cases()] == [0.1, 0.5]


def test_the_page_gets_the_pixels_that_were_sent(site):
    pixels = np.arange(256, dtype=np.uint8).reshape(32, 8)
    (case_id,) = upload(site, [("a.png", encoded(pixels, "PNG"))]).json()["items"][0]["case_ids"]
    response = site.admin.get(f"/api/v1/cases/{case_id}/image")

    assert np.array_equal(PIL.Image.open(io.BytesIO(response.content)), pixels)
    assert response.headers["cache-control"] == "no-store"


def test_images_may_be_far_larger_than_json(site):
    noise = np.random.default_rng(0).integers(0, 255, (1500, 1500), np.uint8)

    assert upload(site, [("a.bmp", encoded(noise, "BMP"))]).status_code == 200
    assert site.admin.post("/api/v1/login", json={"name": "a" * 2**21}).status_code == 413


BOUNDARY = {"Content-Type": "multipart/form-data; boundary=b0undary"}
HEAD = b'--b0undary\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
END = b"--b0undary--\r\n"
each_form_route = pytest.mark.parametrize("route", ["images", "labels", "releases"])


@each_form_route
@pytest.mark.parametrize("headers", [{}, {"Trigpoint-Idle": "no number"}])
def test_no_body_is_read_from_a_stranger(site, route, headers):
    read = []

    def body():
        read.append(True)
        yield HEAD + b"data\r\n" + END

    url = f"/api/v1/projects/ceph/{route}"
    response = TestClient(site.app).post(url, content=body(), headers=BOUNDARY | headers)
    assert (response.status_code, read) == (422 if headers else 401, [])


@each_form_route
def test_a_cut_off_form_is_refused_by_the_files_name_and_leaves_nothing(site, route):
    content = HEAD + encoded(PIXELS, "PNG")
    response = site.admin.post(f"/api/v1/projects/ceph/{route}", content=content, headers=BOUNDARY)

    assert response.status_code == 400
    assert "cut off in a.png" in response.json()["detail"]
    assert site.stored_files() == list(site.installation.incoming.iterdir()) == []


def test_a_form_with_too_many_files_is_refused(site, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_PARTS", 2)
    png = ("a.png", encoded(PIXELS, "PNG"))

    assert (upload(site, [png] * 3).status_code, site.stored_files()) == (413, [])
    assert upload(site, [png] * 2).status_code == 200


def test_a_form_of_many_files_costs_no_memory_and_lies_only_in_its_folder(tmp_path):
    chunks = iter([*[HEAD + bytes(500_000) + b"\r\n"] * 100, END, b""])

    async def receive():
        chunk = next(chunks)
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    async def sizes():
        request = Request({"type": "http", "headers": Headers(BOUNDARY).raw}, receive)
        async with uploads.receive_parts(request, uploads.FORM_DATA, tmp_path):
            return [path.stat().st_size for path in tmp_path.glob("*/*")]

    tracemalloc.start()
    try:
        assert asyncio.run(sizes()) == [500_000] * 100
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert list(tmp_path.iterdir()) == []
