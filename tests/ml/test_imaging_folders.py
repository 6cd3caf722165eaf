import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset, write_disc
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.folders import find_images

DICOM = dicom_bytes(dicom_dataset(np.zeros((2, 4), np.uint8)))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def test_a_folder_gives_its_images_in_order_and_nothing_else(tmp_path):
    images = {
        "1.2.840.113619.2": DICOM,
        "IM0001": DICOM,
        "a/b/broken.PNG": b"",
        "a/c.Tiff": b"?",
        "z.dcm": b"",
    }
    expected = write(tmp_path, images)
    write(
        tmp_path, dict.fromkeys(["._z.dcm", "__MACOSX/z.dcm", ".cache/z.dcm", "DICOMDIR", "Thumbs.db"], DICOM)
    )
    write(tmp_path, {"labels.csv": b"image,landmark,x,y", "a/001.txt": b"1,2", "README": b"BMI"})
    assert find_images([tmp_path]) == expected


def test_files_named_directly_are_kept_as_given(tmp_path):
    named = write(tmp_path, {"z.txt": b"", ".a.png": b""})
    assert find_images(named) == named


def test_linked_folders_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path, {"elsewhere/a.png": b""})
    (tmp_path / "images").mkdir()
    (tmp_path / "images/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "images")
    assert find_images([tmp_path / "images"]) == [tmp_path / "images/linked/a.png"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match="scans: no such file or folder"):
        find_images([tmp_path / "scans"])


@pytest.mark.parametrize("index", ["DICOMDIR", "dicomdir", "DICOMDIR.;1"])
def test_a_patients_disc_gives_its_dicom_files_alone(tmp_path, index):
    radiographs = write_disc(tmp_path / "disc")
    (tmp_path / "disc/DICOMDIR").rename(tmp_path / "disc" / index)
    beside = write(tmp_path, {"photos/a.png": b""})
    assert len(radiographs) == 2
    assert find_images([tmp_path]) == [*radiographs, *beside]
