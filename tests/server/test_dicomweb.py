"""QIDO-RS and WADO-RS, through dicomweb-client."""

import io
import socket
import threading
from pathlib import Path

import numpy as np
import PIL.Image
import pydicom
import pytest
import uvicorn
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.pixels import pack_bits

from harness.dicoms import dicom_bytes, dicom_dataset, item, with_picture
from harness.reports import placed, points_in

pytestmark = pytest.mark.sql

PIXELS = np.random.default_rng(0).integers(0, 4096, (48, 30), np.uint16)
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
ROOT = "/dicomweb/ceph"
FIRST = {"StudyInstanceUID": "1.1", "PatientName": "Müller^Jörg", "PatientID": "A_1", "StudyTime": "083015"}
SECOND = {"StudyInstanceUID": "1.2", "PatientName": "Doe^Jane", "PatientID": "AB1", "StudyDate": "20250601"}


@pytest.fixture
def client(site):
    """The application on a real socket, which the client needs."""
    server = uvicorn.Server(uvicorn.Config(site.app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        headers = {"Authorization": site.client("viewer").headers["authorization"]}
        yield DICOMwebClient(f"http://127.0.0.1:{listener.getsockname()[1]}{ROOT}", headers=headers)
        server.should_exit = True
        thread.join()


@pytest.fixture
def studies(site):
    site.add_project("other")
    site.stow(dicom_bytes(dicom_dataset(PIXELS, StudyInstanceUID="1.3")), slug="other")
    for number, attributes in enumerate([FIRST, FIRST, FIRST | {"Modality": "CR"}, SECOND], start=1):
        series = f"{attributes['StudyInstanceUID']}.{1 + (number == 3)}"
        own = {"SeriesInstanceUID": series, "SOPInstanceUID": f"{series}.{number}", "InstanceNumber": number}
        site.stow(dicom_bytes(dicom_dataset(PIXELS, SpecificCharacterSet="ISO_IR 100", **own, **attributes)))


def test_searching_at_each_level(client, studies):
    first, second = map(Dataset.from_json, client.search_for_studies())
    assert (first.StudyInstanceUID, first.PatientName, first.ModalitiesInStudy) == (
        "1.1",
        "Müller^Jörg",
        ["CR", "DX"],
    )
    assert (first.NumberOfStudyRelatedSeries, first.NumberOfStudyRelatedInstances) == (2, 3)
    assert second.RetrieveURL.endswith(f"{ROOT}/studies/1.2")
    series = map(Dataset.from_json, client.search_for_series("1.1"))
    assert [(each.Modality, each.NumberOfSeriesRelatedInstances) for each in series] == [("DX", 2), ("CR", 1)]
    instances = map(Dataset.from_json, client.search_for_instances("1.1", "1.1.1"))
    assert [(each.InstanceNumber, each.Rows, each.Columns) for each in instances] == [
        (1, 48, 30),
        (2, 48, 30),
    ]
    assert len(client.search_for_instances(limit=3, get_remaining=True)) == 4
    assert client.search_for_series("1.3") == []


def test_each_kind_of_matching(site, studies):
    for keys, expected in [
        ({"PatientID": "A_1"}, ["1.1"]),
        ({"PatientID": "A_*"}, ["1.1"]),
        ({"PatientID": "A?1"}, ["1.1", "1.2"]),
        ({"PatientID": "%"}, []),
        ({"PatientID": "' OR ''='"}, []),
        ({"00100010": "doe*"}, ["1.2"]),
        ({"PatientName": "Müller^Jörg", "AccessionNumber": "", "PatientAge": ""}, ["1.1"]),
        ({"StudyDate": "20240131"}, ["1.1"]),
        ({"StudyDate": "20240201-"}, ["1.2"]),
        ({"StudyDate": "-20250601"}, ["1.1", "1.2"]),
        ({"StudyTime": "0800-0830"}, ["1.1"]),
        ({"StudyInstanceUID": "1.2,1.3"}, ["1.2"]),
        ({"ModalitiesInStudy": "CR"}, ["1.1"]),
        ({"offset": 1, "includefield": "all"}, ["1.2"]),
    ]:
        response = site.admin.get(f"{ROOT}/studies", params=keys)
        assert response.status_code == (200 if expected else 204), keys
        assert [each["0020000D"]["Value"][0] for each in expected and response.json()] == expected, keys


def test_what_cannot_be_served_is_refused(site, studies):
    instance = "/studies/1.2/series/1.2.1/instances/1.2.1.4"
    jpeg = f'multipart/related; type="application/dicom"; transfer-syntax={uid.JPEGBaseline8Bit}'
    for path, accept, status in [
        ("/studies?PatientAge=040Y", "*/*", 400),
        ("/studies?StudyDate=yesterday", "*/*", 400),
        ("/studies", "application/dicom+xml", 406),
        ("/studies/1.3", "*/*", 404),
        ("/studies/1.1/series/1.2.1", "*/*", 404),
        (instance, jpeg, 406),
        (instance, "image/png", 406),
        (f"{instance}/frames/2", "*/*", 404),
        (f"{instance}/frames/first", "*/*", 400),
    ]:
        assert site.admin.get(ROOT + path, headers={"Accept": accept}).status_code == status, path
    assert "additional results" in site.admin.get(f"{ROOT}/studies?limit=1").headers["Warning"]


def test_a_study_comes_back_with_its_results_and_the_look_is_recorded(site, client, studies):
    site.sign_by_hand(site.case(site.cases(sop_instance_uid="1.2.1.4")[0]["id"]))
    assert len(client.search_for_instances("1.2")) == 1
    site.work()

    image, report, state = client.retrieve_study("1.2")
    assert np.array_equal(image.pixel_array, PIXELS)
    assert points_in(report) == {name: pytest.approx(at, abs=0.01) for name, at in placed(30, 48).items()}
    (found,) = map(Dataset.from_json, client.search_for_instances(search_filters={"Modality": "PR"}))
    assert client.retrieve_instance("1.2", found.SeriesInstanceUID, found.SOPInstanceUID) == state
    assert len(client.retrieve_series("1.1", "1.1.1")) == 2
    metadata = list(map(Dataset.from_json, client.retrieve_study_metadata("1.2")))
    assert [(each.Modality, "PixelData" in each) for each in metadata] == [
        ("DX", False),
        ("SR", False),
        ("PR", False),
    ]
    assert site.get("/audit", action="study.retrieved")["items"][0]["actor"] == "viewer"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_bare_dataset_with_a_garbled_number_is_served_as_a_file(site, client):
    dataset, file = (
        dicom_dataset(PIXELS, StudyInstanceUID="1.5", SliceThickness="7.5", InstanceNumber="77"),
        io.BytesIO(),
    )
    del dataset.file_meta
    dataset.save_as(file, implicit_vr=True)
    site.stow(
        file.getvalue().replace(b"7.5 ", b"7,5 ").replace(b"\2\0\0\00077", b"\2\0\0\0no")
    ).raise_for_status()

    (served,) = client.retrieve_study("1.5", media_types=[("application/dicom", "*")])
    assert np.array_equal(served.pixel_array, PIXELS)
    assert client.retrieve_study_metadata("1.5")[0]["00280010"]["Value"] == [48]
    assert client.search_for_instances("1.5")[0]["00200013"] == {"vr": "IS"}


def test_a_corrected_image_is_served_as_corrected(site, client):
    dataset = dicom_dataset(PIXELS, PatientID="wrong")
    site.stow(dicom_bytes(dataset))
    dataset.PatientID, dataset.StudyInstanceUID = "right", "1.5"
    site.stow(dicom_bytes(dataset))
    assert [each.PatientID for each in client.retrieve_study("1.5")] == ["right"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "MR_small_implicit",
        "MR_small_bigendian",
        "MR_small_jpeg_ls_lossless",
        "SC_rgb_rle_2frame",
        "SC_rgb_small_odd_jpeg",
        "image_dfl",
    ],
)
def test_as_stored_when_any_syntax_will_do_and_otherwise_plain(site, client, name):
    file = (SAMPLES / f"{name}.dcm").read_bytes()
    sent = pydicom.dcmread(io.BytesIO(file))
    site.stow(file).raise_for_status()
    uids = (sent.StudyInstanceUID, sent.SeriesInstanceUID, sent.SOPInstanceUID)

    any_syntax = {"Accept": 'multipart/related; type="application/dicom"; transfer-syntax=*'}
    assert file in site.admin.get(f"{ROOT}/studies/{uids[0]}", headers=any_syntax).content
    (plain,) = client.retrieve_study(uids[0])
    assert (plain.file_meta.TransferSyntaxUID, plain.SOPInstanceUID) == (uid.ExplicitVRLittleEndian, uids[2])
    expected = pydicom.pixels.pixel_array(sent, decoding_plugin="pillow" if name.endswith("odd_jpeg") else "")
    assert np.array_equal(plain.pixel_array, expected)
    last = plain.get("NumberOfFrames", 1)
    (frame,) = client.retrieve_instance_frames(*uids, [last])
    assert frame == plain.pixel_array.reshape(last, -1)[-1].tobytes()


def found_in(response, tag="0020000D"):
    assert response.status_code in (200, 204), response.text
    return [each[tag]["Value"][0] for each in response.json()] if response.content else []


@pytest.mark.sql
def test_parameters_that_are_no_keys(site, studies):
    def search(query, accept="*/*", level="studies"):
        return site.admin.get(f"{ROOT}/{level}?{query}", headers={"Accept": accept})

    for query in ("accept=application/dicom+json", "charset=utf-8", "emptyvaluematching=false"):
        assert (found_in(search(query)), search(query).headers.get("Warning")) == (["1.1", "1.2"], None)
    for query in ("_=1700000000", "orderby=PatientAge", "multiplevaluematching=true", "fuzzymatching=true"):
        assert (found_in(search(query)), search(query).headers["Warning"][:4]) == (["1.1", "1.2"], "299 ")
    assert found_in(search("accept=application/dicom%2Bjson", accept="text/html")) == ["1.1", "1.2"]
    assert search("accept=application/dicom%2Bxml").status_code == 406
    for query in ("limit=many", "offset=-1", "patientid=AB1", "00101010=040Y"):
        assert search(query).status_code == 400, query

    assert found_in(search("orderby=-StudyDate")) == found_in(search("orderby=00100010")) == ["1.2", "1.1"]
    site.stow(dicom_bytes(dicom_dataset(PIXELS, InstanceNumber=10)))
    ordered = search("orderby=Modality,-InstanceNumber&offset=1", level="instances")
    assert found_in(ordered, "00200013") == [10, 4, 2, 1]
    link = {"accept": 'multipart/related; type="application/dicom"'}
    assert site.admin.get(f"{ROOT}/studies/1.2", params=link, headers={"Accept": "text/html"}).is_success


@pytest.mark.sql
def test_the_keys_that_a_series_must_be_found_by(site, studies):
    requests = [
        item(ScheduledProcedureStepID="S1", RequestedProcedureID="R_1"),
        item(RequestedProcedureID="R2"),
    ]
    step = {"PerformedProcedureStepStartDate": "20240131", "PerformedProcedureStepStartTime": "0915"}
    own = {
        "SeriesInstanceUID": "1.9",
        "RequestAttributesSequence": requests,
        "TimezoneOffsetFromUTC": "+0100",
    }
    site.stow(dicom_bytes(dicom_dataset(PIXELS, **own, **step)))
    for keys, is_found in [
        ({"PerformedProcedureStepStartDate": "20240101-20240201"}, True),
        ({"PerformedProcedureStepStartDate": "20240201-"}, False),
        ({"00400245": "09-10"}, True),
        ({"RequestAttributesSequence.ScheduledProcedureStepID": "S1"}, True),
        ({"00400275.00401001": "R2"}, True),
        ({"00400275.RequestedProcedureID": "R_*"}, True),
        ({"00400275.00401001": "R"}, False),
        ({"00400275.00401001": "r2"}, False),
    ]:
        assert found_in(site.admin.get(f"{ROOT}/series", params=keys), "0020000E") == ["1.9"] * is_found, keys

    (document,) = site.admin.get(f"{ROOT}/instances?SeriesInstanceUID=1.9").json()
    found = Dataset.from_json(document)
    assert [each.RequestedProcedureID for each in found.RequestAttributesSequence] == ["R_1", "R2"]
    assert (found.PerformedProcedureStepStartTime, found.TimezoneOffsetFromUTC) == ("0915", "+0100")
    assert found.BitsAllocated == 16


def test_a_stored_instance_can_be_fetched_at_the_address_in_the_answer(site):
    first, second = (dicom_bytes(dicom_dataset(PIXELS, StudyInstanceUID="1.7")) for _ in range(2))
    answer = Dataset.from_json(site.stow(first, second).json())
    assert answer.RetrieveURL == f"http://testserver{ROOT}/studies/1.7"
    fetched = site.admin.get(answer.ReferencedSOPSequence[1].RetrieveURL).content
    assert (first in fetched, second in fetched) == (False, True)

    others = [dicom_bytes(dicom_dataset(PIXELS, StudyInstanceUID=study)) for study in ("1.8", None)]
    mixed = Dataset.from_json(site.stow(first, *others).json())
    assert not mixed.RetrieveURL
    assert [bool(each.RetrieveURL) for each in mixed.ReferencedSOPSequence] == [True, True, False]


COLOURS = np.uint8([[[200, 40, 40], [40, 200, 90]]]).repeat(16, 0).repeat(16, 1)
BITS = np.random.default_rng(0).integers(0, 2, (16, 32), np.uint8)


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (
            dicom_dataset(
                np.asarray(PIL.Image.fromarray(COLOURS).convert("YCbCr")),
                PhotometricInterpretation="YBR_FULL",
            ),
            COLOURS,
        ),
        (
            dicom_dataset(COLOURS, PlanarConfiguration=1, PixelData=COLOURS.transpose(2, 0, 1).tobytes()),
            COLOURS,
        ),
        (
            with_picture(
                dicom_dataset(COLOURS, PhotometricInterpretation="YBR_FULL_422"),
                PIL.Image.fromarray(COLOURS),
                quality=100,
                subsampling=0,
            ),
            COLOURS,
        ),
        (with_picture(dicom_dataset(COLOURS), PIL.Image.fromarray(BITS), "JPEG2000"), np.dstack([BITS] * 3)),
        (with_picture(dicom_dataset(BITS.astype(np.uint16)), PIL.Image.fromarray(BITS), "JPEG2000"), BITS),
        (
            dicom_dataset(BITS, BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=pack_bits(BITS)),
            BITS,
        ),
        (dicom_dataset(PIXELS, BitsStored=None), PIXELS),
    ],
    ids=["YBR", "planar", "JPEG", "grey says colour", "8 bits say 16", "one bit", "no BitsStored"],
)
def test_a_frame_is_what_its_metadata_says(site, client, dataset, expected):
    site.stow(dicom_bytes(dataset)).raise_for_status()
    uids = (dataset.StudyInstanceUID, dataset.SeriesInstanceUID, dataset.SOPInstanceUID)

    put_together = Dataset.from_json(client.retrieve_instance_metadata(*uids))
    put_together.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    put_together.PixelData = bytes(client.retrieve_instance_frames(*uids, [1])[0])
    np.testing.assert_allclose(put_together.pixel_array, expected, atol=3 * (expected is COLOURS))


def test_metadata_has_decimal_points_where_the_file_has_commas(site, client):
    file = dicom_bytes(dicom_dataset(PIXELS, StudyInstanceUID="1.5", PixelSpacing=["0.125", "0.143"]))
    site.stow(file.replace(b"0.125\\0.143", b"0,125\\0,143")).raise_for_status()
    assert client.retrieve_study_metadata("1.5")[0]["00280030"]["Value"] == [0.125, 0.143]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Yamada^Tarou=山田^太郎", [{"Alphabetic": "Yamada^Tarou", "Ideographic": "山田^太郎"}]),
        ("Doe^Jane\\", [{"Alphabetic": "Doe^Jane"}]),
        ("", None),
    ],
)
def test_a_search_gives_a_name_in_its_groups_and_survives_an_empty_one(site, name, values):
    site.stow(dicom_bytes(dicom_dataset(PIXELS, SpecificCharacterSet="ISO_IR 192", PatientName=name)))

    (study,) = site.admin.get(f"{ROOT}/studies").json()
    assert study["00100010"].get("Value") == values
