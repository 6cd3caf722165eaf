from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.needs import real_data
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.consensus import consensus_points
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.protocols.protocol import load_protocol

CEPH = load_protocol("ceph19")
HEADER = "image,landmark,x,y"
POINTS = [f"{100 + n},{200 + n}" for n in range(19)]


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\r\n".join(lines).encode())
    return path


@pytest.fixture
def read(tmp_path):
    return lambda *lines, protocol=CEPH: read_labels(write(tmp_path / "l.csv", *lines), protocol)


def test_every_column_is_read(read, tmp_path):
    labels = read(
        HEADER + ",SOPInstanceUID,frame,patient,rater,status,spacing_x,spacing_y",
        "a.dcm,A point,1.5,2,1.2.3,4,007,second,Confirmed,0.1,0.2",
        "b.png,Go,,,,,,,not visible,,",
    )
    origin, spacing = f"{tmp_path / 'l.csv'}, line ", Spacing(0.1, 0.2, "given in the labels")
    assert labels == [
        Label(
            "a.dcm", "a_point", (1.5, 2), origin + "2", Status.CONFIRMED, 4, "second", "007", "1.2.3", spacing
        ),
        Label("b.png", "gonion", None, origin + "3", Status.NOT_VISIBLE),
    ]


def test_without_a_protocol_names_are_only_normalised(read):
    assert read(HEADER, "a,Femoral Head-Centre,1,2", protocol=None)[0].landmark == "femoral_head_centre"


@pytest.mark.parametrize(
    ("columns", "cells", "human"),
    [
        ("", "", True),
        (",uncertainty,flagged", ",0.3,false", False),
        (",uncertainty,flagged,status", ",0.3,false,", False),
        (",uncertainty,flagged,status", ",0.3,true,moved", True),
    ],
)
def test_predictions_never_pass_as_a_persons_points(read, columns, cells, human):
    assert read(HEADER + columns, "a,sella,1,2" + cells)[0].status.is_human_point == human


def test_a_repeated_row_counts_once_and_raters_may_differ(read):
    labels = read(HEADER + ",rater", "a,sella,1,2,first", "a,S,1,2,first", "a,sella,3,4,second")
    assert [label.point for label in labels] == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER], "no labels"),
        ([HEADER, "a,sela,1,2", "b,sela,1,2", "a,N,one,2"], r"line 2: .*mean 'sella'\?\n.*line 4: x: 'one'"),
        ([HEADER, ",sella,1,2"], "line 2: image is empty"),
        ([HEADER, "a,sella,,"], "no labels"),
        ([HEADER, "a,sella,1,2", "a,Sella,1,3"], "line 3: sella of a differs from .*line 2"),
        ([HEADER + ",patient", "a,S,1,2,p", "a,N,1,2,q"], "line 3: the patient of a differs"),
        ([HEADER + ",status", "a,S,1,2,done"], "line 2: unknown status 'done'"),
        ([HEADER + ",frame", "a,S,1,2,0", "a,N,1,2,1.5"], "line 2: frame is 0.*\n.*line 3: frame is 1.5"),
        ([HEADER + ",spacing_x,spacing_y", "a,S,1,2,0.1,0"], "line 2: .*above 0"),
        ([HEADER + ",spacing_x", "a,S,1,2,0.1"], "line 2: spacing_y needs"),
    ],
)
def test_faulty_labels_are_refused_with_file_and_line(read, lines, message):
    with pytest.raises(InputError, match=f"l.csv.*{message}"):
        read(*lines)


def test_the_isbi_download_is_read_from_its_root_or_a_raters_folder(tmp_path):
    write(tmp_path / "AnnotationsByMD/400_junior/007.txt", *POINTS, "1", "3", "")
    write(tmp_path / "AnnotationsByMD/400_senior/007.txt", *POINTS)
    write(tmp_path / "readme.txt", "not labels")
    labels = read_labels(tmp_path, None)
    assert [label.rater for label in labels] == ["400_junior"] * 19 + ["400_senior"] * 19
    assert (labels[9].image, labels[9].landmark, labels[9].point) == ("007.bmp", "gonion", (109, 209))
    assert read_labels(tmp_path / "AnnotationsByMD/400_senior", CEPH) == labels[19:]


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("001.txt", [*POINTS[:18], "1", "2"], "001.txt: 18 points, but the protocol has 19"),
        ("001.txt", [*POINTS, "1,2"], "001.txt: 20 points"),
        ("001.txt", ["1,2", "3,x", *POINTS[2:]], "001.txt, line 2: expected a point"),
        ("readme.txt", [HEADER], "holds no file of labels"),
    ],
)
def test_faulty_isbi_folders_are_refused(tmp_path, name, lines, message):
    write(tmp_path / name, *lines)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path, None)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from([("1.txt", *POINTS[1:], ""), ("l.csv", HEADER, "a,S,")]),
    st.text("19,;.e- \t\nn", max_size=9),
)
def test_any_last_point_is_finite_or_refused_with_a_message(tmp_path_factory, file, tail):
    name, *lines, last = file
    with suppress(InputError):
        labels = read_labels(write(tmp_path_factory.getbasetemp() / name, *lines, last + tail), CEPH)
        assert np.isfinite([label.point for label in labels]).all()


def test_consensus_is_the_mean_of_peoples_points(read):
    rows = ["a,S,0,10,p,moved", "a,S,4,20,q,confirmed", "a,S,90,90,r,unchecked", "a,N,1,1,p,not_visible"]
    points = consensus_points(read(HEADER + ",rater,status", *rows), ["nasion", "sella", "menton"])
    np.testing.assert_array_equal(points, [[np.nan, np.nan], [2, 15], [np.nan, np.nan]])


def test_the_two_isbi_doctors_differ_by_their_known_mean():
    junior, senior = (
        {(each.image, each.landmark): each.point for each in read_labels(real_data("isbi2015") / file, CEPH)}
        for file in ("junior.csv", "senior.csv")
    )
    differences = np.array([np.subtract(point, senior[key]) for key, point in junior.items()])
    assert len(differences) == 400 * 19
    assert 0.1 * np.linalg.norm(differences, axis=1).mean() == pytest.approx(2.15, abs=0.005)
