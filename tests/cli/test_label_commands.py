import csv
import json

import pytest

from harness.needs import real_data
from harness.service import trigpoint
from tests.label_files import write_picture

LABELS = "image,landmark,x,y,rater,status\na.png,sella,49.5,19.5,B,moved\nb.png,sella,1,2,,unchecked\n"


@pytest.fixture
def labels(tmp_path):
    for seed, name in enumerate("ab"):
        write_picture(tmp_path / "images" / f"{name}.png", seed=seed)
    (tmp_path / "labels.csv").write_text(LABELS)
    return tmp_path / "labels.csv"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_the_real_labels_come_through_every_format_in_turn(tmp_path):
    source = path = real_data("isbi2015") / "junior.csv"
    for format_ in ("isbi", "coco", "slicer-ras", "cvat", "label-studio", "csv-wide", "csv"):
        options = ["--images", source.parent / "images", "--protocol", "ceph19"]
        trigpoint("convert", path, "--to", format_, "--out", path := tmp_path / format_, *options)

    def points(path):
        return {(image, name): (float(x), float(y)) for image, name, x, y, *_ in rows(path)[1:]}

    assert len(points(source)) == 400 * 19
    assert points(path) == points(source)


@pytest.mark.parametrize(
    ("format_", "out", "message"),
    [
        ("label-studio", "out.json", "needs the size of a.png; give --images"),
        ("slicer", "out", "give --images"),
        ("csv", "labels.csv", "that is the file to convert"),
    ],
)
def test_a_conversion_that_cannot_be_done_writes_nothing(labels, format_, out, message):
    done = trigpoint("convert", labels, "--to", format_, "--out", labels.with_name(out), check=False)
    assert (done.returncode, message in done.stderr) == (1, True)
    assert sorted(path.name for path in labels.parent.iterdir()) == ["images", "labels.csv"]
    assert labels.read_text() == LABELS


def test_a_given_spacing_serves_only_images_that_have_none(labels):
    labels.write_text("image,landmark,x,y,spacing_x,spacing_y\na,S,1,2,0.3,0.4\na,N,3,4,,\nb,S,5,6,,\n")
    trigpoint("convert", labels, "--to", "csv-wide", "--out", labels.with_stem("out"), "--spacing", 0.1)
    assert [row[:3] for row in rows(labels.with_stem("out"))[1:]] == [
        ["a", "0.3", "0.4"],
        ["b", "0.1", "0.1"],
    ]


def test_a_folder_that_holds_files_is_not_written_into(labels):
    images = labels.with_name("images")
    done = trigpoint("convert", labels, "--to", "slicer", "--out", images, "--images", images, check=False)
    assert "name a new or empty folder" in done.stderr
    assert sorted(path.name for path in images.iterdir()) == ["a.png", "b.png"]


def test_a_dry_run_an_import_and_a_pseudonymised_export(service, labels, tmp_path):
    service.run("project", "add", "ceph", "--protocol", "ceph19")
    importing = ["import", "ceph", tmp_path / "images", "--labels", labels, "--spacing", 0.1]
    out, key = tmp_path / "out.json", tmp_path / "key.csv"
    exporting = ["export", "ceph", "--format", "coco", "--out", out, "--pseudonymise", "--key", key]

    plan = service.run(*importing, "--dry-run").stdout
    assert plan == "Images to store: 2\nPoints to add: 1\nUnchecked points to leave out: 1\nRaters: B\n"
    assert "no points to export" in service.run(*exporting, check=False).stderr
    assert plan in service.run(*importing).stderr
    service.run(*exporting)

    file = json.loads(out.read_text())
    assert (file["images"][0]["file_name"], file["annotations"][0]["keypoints"][:3]) == (
        "image-1",
        [49.5, 19.5, 2],
    )
    assert rows(key)[1:] == [["image-1", "a.png"], ["patient-1", ""], ["rater-1", "B"]]
