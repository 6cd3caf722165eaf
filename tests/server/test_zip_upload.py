import io
import struct
import zipfile

import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset, write_disc
from tests.server.test_upload import PIXELS, encoded, upload

PNG, DICOM = encoded(PIXELS, "PNG"), dicom_bytes(dicom_dataset(PIXELS))
STRAYS = {
    "study/": b"",
    "__MACOSX/study/._a.png": b"\0\5\x16\7",
    "study/.DS_Store": b"\0\0\0\1Bud1",
    "study/Thumbs.db": b"\xd0\xcf",
    "study/desktop.ini": b"[.ShellClassInfo]",
    "DICOMDIR": bytes(128) + b"DICM",
    "viewer.exe": b"MZ",
}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_field(archive, offset, value):
    """In the last entry of the central directory: APPNOTE 4.3.12."""
    start = archive.rindex(b"PK\1\2") + offset
    return archive[:start] + value + archive[start + len(value) :]


def outcomes(response):
    return [(item["name"], item["result"]) for item in response.json()["items"]]


def test_a_zip_with_strays_gives_what_its_images_alone_give(site):
    archive = zipped(STRAYS | {"study/A b.PNG": PNG, "study\\SE1\\IM1": DICOM})

    assert outcomes(upload(site, [("no ending", archive)], spacing=0.1)) == [
        ("study/A b.PNG", "stored"),
        ("study/SE1/IM1", "stored"),
    ]
    assert [site.case(case["id"])["spacing_mm"]["x"] for case in site.cases()] == [0.1, 0.5]
    assert {result for _, result in outcomes(upload(site, [("a", PNG), ("b", DICOM)]))} == {"already_stored"}
    assert list(site.installation.incoming.iterdir()) == []


@pytest.mark.parametrize("written", ["röntgen.png".encode(), "röntgen.png".encode("cp437")])
def test_names_as_macos_and_windows_write_them(site, written):
    stand_in = b"x" * len(written[:-4]) + b".png"
    archive = zipped({stand_in.decode(): PNG}).replace(stand_in, written)
    assert outcomes(upload(site, [("a.zip", archive)])) == [("röntgen.png", "stored")]


def test_a_bad_member_is_named_and_stops_no_other(site, tmp_path):
    other = encoded(np.eye(9, dtype=np.uint8), "BMP")
    files = {
        "../../out.png": PNG,
        "cut.dcm": DICOM[:-50],
        "inner.zip": zipped({"a.png": PNG}),
        "sum.bmp": other,
    }
    response = upload(site, [("a.zip", with_field(zipped(files), 16, b"\0\0\0\0"))])

    assert outcomes(response) == [
        ("../../out.png", "stored"),
        *((name, "refused") for name in list(files)[1:]),
    ]
    assert "damaged in the zip" in response.json()["items"][-1]["reason"]
    assert list(tmp_path.rglob("out.png")) == []


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (zipped(STRAYS), "holds no image"),
        (zipped({}), "holds no image"),
        (zipped({"a.png": PNG})[:-30], "cut off or damaged"),
        (with_field(zipped({"a.png": PNG}), 8, b"\1\0"), "password"),
        (zipped({"a.png": PNG}, zipfile.ZIP_BZIP2), "Deflate"),
        (zipped({"[Content_Types].xml": b"", "word/media/logo.png": PNG}), "office document"),
    ],
    ids=range(6),
)
def test_a_zip_that_cannot_be_used_says_why(site, archive, cause):
    response = upload(site, [("a.zip", archive)])
    assert (response.status_code, site.stored_files()) == (422, [])
    assert response.json()["detail"].startswith("a.zip: ")
    assert cause in response.json()["detail"]


def test_beyond_the_limits_nothing_is_unpacked(site):
    large = zipped({f"{number}.png": PNG for number in range(5)})
    large = large.replace(struct.pack("<LH", len(PNG), 5), struct.pack("<LH", 2**32 - 2, 5))
    many = zipped({"a.png": PNG} | {str(number): b"" for number in range(20_000)}, zipfile.ZIP_STORED)
    long = zipped({f"{number:060000}": b"" for number in range(340)}, zipfile.ZIP_STORED)

    for archive, cause in [(large, "limit of 16 GiB"), (many, "limit of 20,000"), (long, "limit of 20,000")]:
        assert cause in upload(site, [("a.zip", archive)]).json()["detail"]
    assert site.stored_files() == []


def test_a_patients_disc_makes_no_case_of_its_previews_and_icons(site, tmp_path):
    write_disc(tmp_path / "disc")
    paths = filter(lambda path: path.is_file(), (tmp_path / "disc").rglob("*"))
    archive = zipped({str(path.relative_to(tmp_path)): path.read_bytes() for path in paths})
    files = [("disc.zip", archive), ("DICOMDIR", (tmp_path / "disc/DICOMDIR").read_bytes())]
    answer = site.admin.post("/api/v1/projects/ceph/images", files=[("files", each) for each in files])

    assert [each["result"] for each in answer.json()["items"]] == ["stored", "stored", "refused"]
    assert "index of a disc" in answer.json()["items"][2]["reason"]
    assert len(site.cases()) == 2
