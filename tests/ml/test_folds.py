from collections import Counter

import pytest

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.splits import FoldImage, assign_folds, read_folds

IMAGES = [FoldImage("001.png", "p"), FoldImage("002.png", "p"), FoldImage("003.png", "q")]


@pytest.fixture
def read(tmp_path):
    def read(text, images=IMAGES, others=()):
        (tmp_path / "folds.csv").write_text(text)
        return read_folds(tmp_path / "folds.csv", images, others)

    return read


def test_assigned_folds_are_equal_in_patients_and_keep_each_whole_in_any_order():
    images = [FoldImage(f"{patient}-{visit}", str(patient)) for patient in range(10) for visit in range(3)]
    folds = assign_folds(images, 4)

    assert all(folds[image] == folds[f"{patient}-0"] for image, patient in images)
    assert Counter(folds.values()) == {1: 9, 2: 9, 3: 6, 4: 6}
    assert assign_folds(images[::-1], 4) == folds
    with pytest.raises(InputError, match="11 folds need 11 labelled patients"):
        assign_folds(images, 11)


def test_a_folds_file_may_come_from_a_spreadsheet_and_name_other_images(read):
    text = "Folds\n\nImage;Fold\n1;0\n2;0,0\n3;1\n3;1\n4;2\n"
    assert read(text) == {"001.png": 0, "002.png": 0, "003.png": 1}


def test_the_row_of_an_unlabelled_image_is_not_taken_for_its_namesake(read):
    text = "image,fold\n001.png,1\n002.png,1\n003.png,2\n003.jpg,1\n"
    assert read(text, others=["003.jpg"])["003.png"] == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("001,1\n002,1\n", r"003\.png is labelled, but has no fold"),
        ("001,1\n002,2\n003,2\n", r"001\.png and 002\.png are of one patient"),
        ("001,1\n002,1\n003,2\n003,1\n", r"line 5: 003\.png is in fold 2 already"),
        ("001,1\n002,1\n003,1\n", "in one fold"),
        ("001,1\n002,1\n003,1.5\n", "line 4: fold is 1.5"),
        ("001,1\n002,1\n003,\n", "line 4: fold needs a finite number"),
    ],
)
def test_folds_that_would_mislead_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"image,fold\n{rows}")
