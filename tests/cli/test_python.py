"""The public Python interface, and its examples."""

import csv
import doctest
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from typer.testing import CliRunner

import trigpoint
from examples import downstream_study
from trigpoint.library import binning, quality_filter
from trigpoint.main import app

DOCS = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture(scope="module")
def model(tiny_model):
    return trigpoint.load_model(tiny_model, device="cpu")


def test_the_promised_names_exist_and_are_the_documented_ones():
    documented = re.findall(r"^\| `trigpoint\.(\w+)", DOCS.read_text(), re.MULTILINE)
    assert sorted(getattr(trigpoint, name).__name__ for name in trigpoint.__all__) == sorted(documented)


def test_the_examples_in_the_docs_run(tiny_model, new_heads, tmp_path, monkeypatch):
    (tmp_path / "model").symlink_to(tiny_model)
    (tmp_path / "head.dcm").symlink_to(new_heads.paths[0])
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", DOCS.read_text(), re.DOTALL))
    parsed = doctest.DocTestParser().get_doctest(examples, {}, DOCS.name, str(DOCS), 0)
    for failed, attempted in (
        doctest.DocTestRunner().run(parsed),
        *map(doctest.testmod, (binning, quality_filter)),
    ):
        assert attempted
        assert not failed


def test_binning_and_the_filter_load_no_torch():
    code = (
        "import sys; from trigpoint import QuantileBinning, quality_filter; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@parametrize_with_checks([trigpoint.QuantileBinning()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_each_column_has_its_own_quantiles_and_isotonic_bounds():
    random = np.random.default_rng(0)
    uncertainties = random.random((101, 2)) * (1, 50)
    errors = uncertainties * random.exponential(size=(101, 2))
    with_gaps = np.vstack([uncertainties, [np.nan, 1]]), np.vstack([errors, [1, np.nan]])
    fitted = pickle.loads(pickle.dumps(trigpoint.QuantileBinning(4).fit(*with_gaps)))

    for column, (own, own_errors) in enumerate(zip(uncertainties.T, errors.T, strict=True)):
        quartiles = np.sort(own)[[25, 50, 75]]
        assert fitted.thresholds_[column] == pytest.approx(quartiles)
        isotonic = IsotonicRegression().fit(own, own_errors).predict(quartiles)
        assert fitted.error_bounds_[column, 1:, 0] == pytest.approx(isotonic)
    assert fitted.transform([[np.nan, 0], [0, np.inf]]).tolist() == [[4, 1], [1, 4]]


def test_a_prediction_is_the_commands(model, tiny_model, new_heads, tmp_path):
    path, out = new_heads.paths[0], tmp_path / "out.csv"
    CliRunner().invoke(
        app, ["predict", str(tiny_model), str(path), "--out", str(out)], catch_exceptions=False
    )
    rows, found = list(csv.DictReader(out.read_text().splitlines())), model.predict(path, spacing=9)

    assert tuple(found) == model.landmarks == tuple(row["landmark"] for row in rows)
    for own, row in zip(found.values(), rows, strict=True):
        assert (own.x, own.y) == pytest.approx((float(row["x"]), float(row["y"])), abs=1e-4)
        assert (own.bin, own.flagged, own.reason) == (
            int(row["bin"]),
            row["flagged"] == "true",
            row["reason"] or None,
        )
        assert own.region[0][1] == pytest.approx(float(row["cov_xy"]) * float(row["region_scale"]))


def test_an_array_of_any_range_and_pixel_shape_gives_the_files_points(model, new_heads):
    def points(*arguments, **options):
        return np.array([(each.x, each.y) for each in model.predict(*arguments, **options).values()])

    pixels, expected = pydicom.dcmread(new_heads.paths[0]).pixel_array, points(new_heads.paths[0])
    assert np.median(abs(points(pixels * 7.0 - 1000, spacing=0.3) - expected)) < 0.1
    stretched = points(pixels.repeat(2, axis=1), spacing=(0.15, 0.3))
    assert np.median(abs((stretched - (0.5, 0)) / (2, 1) - expected)) < 0.5
    assert {each.reason for each in model.predict(pixels).values()} == {"unknown spacing"}


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((9, 9, 3)), {}, "rows by columns"),
        (np.full((9, 9), np.nan), {}, "NaN"),
        (np.eye(9), {"spacing": 0}, "above 0"),
        (np.eye(9), {"spacing": (1, 1, 1)}, "one for x and one for y"),
        (np.eye(9), {"frame": 2}, "no frame 2"),
        ("absent.png", {}, r"absent\.png: cannot be read"),
    ],
)
def test_bad_input_is_refused(model, image, options, message):
    with pytest.raises(trigpoint.InputError, match=message):
        model.predict(image, **options)


def test_the_downstream_study_runs(tiny_model, capsys):
    downstream_study.study(tiny_model, heads=24)
    assert re.search(r"all 8 heads: [01]\.\d+\n.* keeps: [01]\.\d+ \(", capsys.readouterr().out)


def test_it_can_train_its_own_model():
    assert set(downstream_study.ANCHORS) < set(downstream_study.train_small_model(heads=3, steps=1).landmarks)


def test_its_alignment_undoes_a_turn():
    image = np.random.default_rng(0).integers(0, 255, (701, 701), np.uint8)
    anchors = np.array([100 + 200j, 500 + 150j, 400 + 600j])
    turned = downstream_study.align(np.rot90(image), anchors.imag + 1j * (700 - anchors.real), anchors)
    assert turned == pytest.approx(downstream_study.align(image, anchors, anchors), abs=1e-6)


def test_its_multilinear_pca_recovers_the_patterns_that_made_the_pictures():
    random = np.random.default_rng(0)
    columns, rows = (np.linalg.qr(random.normal(size=(side, 2))).Q for side in (9, 7))
    down, across = downstream_study.multilinear_pca(columns @ random.normal(size=(30, 2, 2)) @ rows.T + 5, 2)
    assert down @ down.T == pytest.approx(columns @ columns.T)
    assert across @ across.T == pytest.approx(rows @ rows.T)
