import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from harness.needs import real_data
from trigpoint.main import app
from trigpoint_ml.errors import InputError

PIXEL_MM = 0.9375
# Mean errors in mm, over all points and then by bin, from Schöbs's thesis.
PUBLISHED = [
    ("unet-4ch", "S-MHA", [10.00, 6.79, 9.74, 7.52, 8.66, 18.09]),
    ("unet-4ch", "E-MHA", [6.36, 4.93, 5.36, 5.61, 6.09, 9.99]),
    ("unet-4ch", "E-CPV", [8.13, 5.34, 5.62, 6.84, 6.82, 16.30]),
    ("phdnet-4ch", "E-MHA", [9.14, 4.70, 5.99, 7.55, 8.56, 19.12]),
    ("phdnet-4ch", "E-CPV", [9.42, 5.10, 5.38, 5.87, 9.66, 25.04]),
    ("unet-sa", "E-MHA", [4.37, 2.98, 3.32, 3.11, 4.29, 8.56]),
    ("phdnet-sa", "E-MHA", [3.36, 2.39, 3.05, 2.95, 3.21, 5.31]),
]


def bins(*arguments):
    done = CliRunner().invoke(app, ["bins", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


@pytest.mark.parametrize(("data", "measure", "published"), PUBLISHED)
def test_the_published_table(tmp_path, data, measure, published):
    folder, out, rows = real_data("binning") / data, tmp_path / "out.csv", []
    for landmark in range(3):
        bins(
            *(folder / f"{part}_landmark{landmark}.csv" for part in ("valid", "test")),
            *("--uncertainty", f"{measure} Uncertainty", "--error", f"{measure} Error"),
            *("--by", "Validation Fold=Testing Fold", "--out", out),
            *["--confidence"] * measure.endswith("MHA"),
        )
        rows += csv.DictReader(out.read_text().splitlines())

    errors = np.array([float(row[f"{measure} Error"]) for row in rows]) * PIXEL_MM
    assigned = np.array([int(row["bin"]) for row in rows])
    ours = [errors.mean(), *(errors[assigned == bin_].mean() for bin_ in range(1, 6))]
    assert ours == pytest.approx(published, abs=0.06)


@pytest.fixture
def run(tmp_path):
    def run(calibration, test, *options):
        paths = [tmp_path / name for name in ("calibration.csv", "test.csv", "out.csv")]
        paths[0].write_text(calibration)
        paths[1].write_text(test)
        printed = bins(
            *paths[:2], "--uncertainty", "u", "--error", "e", "--bins", 2, "--out", paths[2], *options
        )
        return paths[2].read_text(), printed

    return run


def test_rows_come_back_as_they_were_and_a_missing_uncertainty_is_the_worst(run):
    written, printed = run("u,e\n1,1\n2,2\n3,3\n", "Id;U\n007;1,5\nb;2,5\nc;\n")
    assert (written, printed) == ("Id;U;bin\n007;1,5;1\nb;2,5;2\nc;;2\n", "")


def test_a_confidence_may_be_negative(run):
    written, printed = run("u,e\n-1,1\n-2,2\n-3,3\n", "u,e\n-1.5,1\n-2.5,7\n", "--confidence", "--json")

    assert written == "u,e,bin\n-1.5,1,1\n-2.5,7,2\n"
    assert [each["mean_error"] for each in json.loads(printed)["bins"]] == [1, 7]


def test_each_landmark_has_its_own_thresholds(run):
    calibration = "landmark,u,e\na,1,1\na,3,1\nb,10,1\nb,30,1\n"
    assert run(calibration, "landmark,u\nA,5\nb,5\n")[0] == "landmark,u,bin\nA,5,2\nb,5,1\n"
    with pytest.raises(InputError, match=r"calibration\.csv: .* for landmark 'c', as in .*line 2"):
        run(calibration, "landmark,u\nc,5\n")


def test_merged_middle_bins_are_judged_against_the_merged_quantiles_of_error(run):
    table = "u,e\n" + "".join(f"{value},{value}\n" for value in range(10))
    _, printed = run(table, table, "--bins", 5, "--merge-middle", "--json")

    scores = [(each["points"], each["jaccard"]) for each in json.loads(printed)["bins"]]
    assert scores == [(2, 1), (6, 1), (0, None), (0, None), (2, 1)]


def test_a_fold_is_the_same_with_a_decimal_point(run):
    written, _ = run("f,u,e\n1,1,1\n1,3,1\n10,7,1\n10,9,1\n", "f,u\n1.0,5\n10.00,5\n", "--by", "f")
    assert written == "f,u,bin\n1.0,5,2\n10.00,5,1\n"
