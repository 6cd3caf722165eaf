import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset

pytestmark = pytest.mark.sql


def test_riskiest_first_in_pages_that_miss_nothing(site, new_heads):
    by_hand = [site.review(site.add_case()).json()["id"] for _ in range(3)]
    site.release()
    site.import_(new_heads.paths)
    site.work()

    listed, query = [], {"limit": 2}
    while query.get("cursor", "") is not None:
        page = site.get("/projects/ceph/cases", **query)
        listed += [site.case(case["id"]) for case in page["items"]]
        query["cursor"] = page["next"]

    doubt = [
        (sum(each["flagged"] for each in points), max(each["uncertainty"] for each in points))
        for points in (case["landmarks"] for case in listed[:10])
    ]
    assert doubt == sorted(doubt, reverse=True)
    assert [case["id"] for case in listed[10:]] == by_hand


def test_filters_and_counts(site, case):
    site.sign(case)
    others = len(site.cases()) - 1

    assert [each["id"] for each in site.cases(state="signed")] == [case["id"]]
    assert site.cases(sop_instance_uid="1.2.3") == []
    assert site.get("/projects/ceph")["cases"] == {
        "open": others,
        "signed": 1,
        "predicting": 0,
        "failed": 0,
        "labelled": 0,
        "rejected": 0,
    }


def test_search_takes_words_as_text_in_any_case_and_follows_a_correction(site):
    def radiograph(name, **more):
        return dicom_dataset(
            np.eye(9, dtype=np.uint8), PatientName=name, SpecificCharacterSet="ISO_IR 192", **more
        )

    def found(search):
        return [each["patient_name"] for each in site.cases(search=search)]

    misnamed = radiograph("Тест^Первый", PatientID="50%_a")
    site.stow(dicom_bytes(misnamed), dicom_bytes(radiograph("Tëst^Große", PatientID="5012a")))

    assert found("GROSSE, test") == found("5012") == ["Tëst^Große"]
    assert found("тест") == found("50%_") == ["Тест^Первый"]
    assert found("' OR 1=1 --") == found("test первый") == []
    misnamed.PatientName = "Corrected"
    site.stow(dicom_bytes(misnamed))
    assert (found("тест"), found("corr")) == ([], ["Corrected"])


@pytest.mark.parametrize(
    ("order", "ids"), [("newest", [3, 2, 1]), ("oldest", [1, 2, 3]), ("safest", [1, 2, 3])]
)
def test_each_order_pages(site, order, ids):
    for _ in ids:
        site.add_case()
    first = site.get("/projects/ceph/cases", order=order, limit=2)
    assert [each["id"] for each in first["items"] + site.cases(order=order, cursor=first["next"])] == ids


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/v1/projects/ceph/cases?cursor=x", 422),
        ("/api/v1/projects/ceph/cases?cursor=nan_1", 422),
        ("/api/v1/projects/ceph/cases?cursor=1.0_" + "9" * 30, 422),
        ("/api/v1/projects/ceph/cases?limit=0", 422),
        ("/api/v1/projects/ceph/cases?state=done", 422),
        ("/api/v1/projects/none/cases", 404),
        ("/api/v1/cases/7", 404),
        ("/api/v1/cases/" + "9" * 30, 422),
        ("/api/v1/nothing", 404),
    ],
)
def test_errors_are_problem_documents(site, path, status):
    response = site.admin.get(path, headers={"Accept": "text/html,*/*"})

    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert response.json()["detail"]
