import csv
import shutil

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from harness.needs import real_data
from tests.cli.test_bins import PIXEL_MM, PUBLISHED
from trigpoint.main import app
from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.report.runs_page import write_comparison
from trigpoint_ml.evaluation.runs import RunReader, pair_runs
from trigpoint_ml.geometry import given_spacing
from trigpoint_ml.imaging.reader import pixel_checksum
from trigpoint_ml.pipeline import cross_validation
from trigpoint_ml.pipeline.card import read_card
from trigpoint_ml.progress import Progress

SMALLEST = """
localiser: {members: 1, steps: 1, input_size: 64, width: 4, pretrained: false}
fine: {members: 0}
refiner: {name: none}
"""


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def cross_validate(new_heads, tmp_path):
    (tmp_path / "config.yaml").write_text(SMALLEST)
    options = ["--labels", new_heads.labels, "--protocol", "ceph19", "--config", tmp_path / "config.yaml"]
    return lambda out, *more: run("cross-validate", new_heads.folder, *options, "--out", out, *more)


def test_each_image_is_predicted_once_by_a_model_that_never_saw_it(cross_validate, new_heads, tmp_path):
    out, folds = tmp_path / "run", {path.name: 1 + (at > 2) for at, path in enumerate(new_heads.paths)}
    (tmp_path / "folds.csv").write_text("image,fold\n" + "".join(f"{k},{v}\n" for k, v in folds.items()))
    cross_validate(out, "--folds", tmp_path / "folds.csv")

    predicted = rows_of(out / "predictions.csv")
    assert len(predicted) == 10 * 19
    assert {(row["image"], int(row["fold"])) for row in predicted} == set(folds.items())
    for fold in (1, 2):
        others = {pixel_checksum(path) for path in new_heads.paths if folds[path.name] != fold}
        assert set(read_card(out / f"fold-{fold}" / "model").learned_from) == others

    truth = {(row["image"], row["landmark"]): row for row in rows_of(new_heads.labels)}
    misses = [
        [float(row[at]) - float(truth[row["image"], row["landmark"]][at]) for at in "xy"] for row in predicted
    ]
    mean_error = 0.3 * np.linalg.norm(misses, axis=1).mean()
    assert f"{mean_error:.3f} (" in run("compare", out, "--out", tmp_path / "page.html")


def test_an_interrupted_run_trains_only_what_is_left_and_no_other_run_takes_its_folder(
    cross_validate, tmp_path, monkeypatch
):
    out, trainings, train = tmp_path / "run", [], cross_validation.train

    def failing_the_second_time(*arguments, **options):
        trainings.append(options["checkpoints"].parent.name)
        if len(trainings) == 2:
            raise MemoryError
        return train(*arguments, **options)

    monkeypatch.setattr(cross_validation, "train", failing_the_second_time)
    with pytest.raises(MemoryError):
        cross_validate(out, "--folds", 2)
    with pytest.raises(InputError, match="unfinished"):
        run("compare", out, "--out", tmp_path / "page.html")
    with pytest.raises(InputError, match="differs in its data"):
        cross_validate(out, "--folds", 3)
    with pytest.raises(InputError, match="differs in its settings"):
        cross_validate(out, "--folds", 2, "--localiser", "lannu-net")
    with pytest.raises(InputError, match="holds something else"):
        cross_validate(tmp_path, "--folds", 2)

    cross_validate(out, "--folds", 2)
    assert trainings == ["fold-1", "fold-2", "fold-2"]
    assert len(rows_of(out / "predictions.csv")) == 10 * 19


def test_differences_are_paired_by_patient_and_names_stay_text(tmp_path):
    random = np.random.default_rng(0)
    hardness, loss = random.uniform(1, 9, 80), random.normal(0.2, 0.1, 80)
    paths = [tmp_path / name for name in ("first.csv", "<b>$_{$.csv", "labels.csv")]
    for path, errors in zip(paths, (hardness, hardness + loss, 0 * loss), strict=True):
        rows = [f"{at}-{visit},{at},tip,{x:.6f},1\n" for at, x in enumerate(errors) for visit in range(4)]
        path.write_text("image,patient,landmark,x,y\n" + "".join(rows[:: -1 if path == paths[1] else 1]))

    runs = RunReader(paths[2], None, given_spacing(1), 5, Progress()).read(paths[:2])
    (section,) = write_comparison(tmp_path / "page.html", pair_runs(runs), Progress())

    difference = section.differences.rows[paths[1].name][0].figure
    assert difference.value == pytest.approx(loss.mean(), abs=1e-5)
    student = stats.ttest_1samp(loss, 0).confidence_interval()
    assert (difference.low, difference.high) == pytest.approx(student, abs=0.003)
    page = (tmp_path / "page.html").read_text()
    assert "320 images of 80 patients" in page
    assert "&lt;b&gt;$_{$.csv" in page


def read_published(*folders):
    return RunReader(None, None, given_spacing(PIXEL_MM), 5, Progress()).read(folders)


def test_the_published_tables_give_the_published_errors_and_views_are_not_paired():
    groups = pair_runs(read_published(*sorted(real_data("binning").iterdir())))

    assert [(len(group.points), group.images) for group in groups] == [(6, 422), (6, 303)]
    points = groups[0].points | groups[1].points
    for data, measure, published in PUBLISHED:
        own = points[f"{data} {measure}"]
        assert [own.mean("error"), *own.by_bin("error")] == pytest.approx(published, abs=0.06)


@pytest.fixture
def error_tables(tmp_path):
    """The thresholds are 2, 3, 4 and 5, and the errors there are twice as much."""
    folder = tmp_path / "$_{$"
    folder.mkdir()
    header = "uid,M Uncertainty,M Error,Validation Fold,Testing Fold\n"
    (folder / "valid_tip.csv").write_text(header + "".join(f"v{u},{u},{2 * u},0,9\n" for u in range(1, 7)))
    tests = zip((1, 2.5, 3.5, 4.5, 6), (1, 7, 5, 9, 11), strict=True)
    (folder / "test_tip.csv").write_text(header + "".join(f"t{u},{u},{e},9,0\n" for u, e in tests))
    return folder


def test_the_page_has_error_jaccard_and_bound_accuracy_by_bin(error_tables, tmp_path):
    (section,) = write_comparison(tmp_path / "page.html", pair_runs(read_published(error_tables)), Progress())

    shown = {plot.title: [cell.figure.value for cell in grid.rows["$_{$ M"]] for plot, grid in section.bins}
    assert shown == {
        "Error by bin": pytest.approx(PIXEL_MM * np.array([1, 7, 5, 9, 11])),
        "Jaccard index": [1, 0, 0, 1, 1],
        "Bound accuracy": [1, 0, 0, 1, 1],
    }
    assert (tmp_path / "page.html").read_text().count("data:image/png") == 3


def test_runs_that_cannot_be_read_are_refused_by_name(error_tables, tmp_path):
    shutil.copy(error_tables / "test_tip.csv", error_tables / "test_base.csv")
    for path, message in [
        (error_tables, r"valid_base\.csv: cannot be read"),
        (tmp_path, "neither a cross-validation"),
        (tmp_path / "absent", "no such file"),
        (error_tables / "test_tip.csv", "needs --labels"),
    ]:
        with pytest.raises(InputError, match=message):
            read_published(path)


@pytest.mark.parametrize(
    ("row", "message"), [("t1,1,1,9,0", "a uid of its own"), ("new,1,,9,0", "M Error needs a distance")]
)
def test_a_row_that_would_unpair_or_skew_a_run_is_refused(error_tables, row, message):
    with (error_tables / "test_tip.csv").open("a") as file:
        file.write(row)
    with pytest.raises(InputError, match=f"line 7: .*{message}"):
        read_published(error_tables)


def test_a_label_that_no_prediction_answers_is_named(tmp_path):
    (tmp_path / "points.csv").write_text("image,landmark,x,y\na,tip,1,1\n")
    (tmp_path / "labels.csv").write_text("image,landmark,x,y\na,tip,1,1\na,tip.,1,1\nb,tip,1,1\n")
    warnings = []
    reader = RunReader(tmp_path / "labels.csv", None, given_spacing(1), 5, Progress(warn=warnings.append))
    reader.read([tmp_path / "points.csv"])

    (warning,) = warnings
    assert warning.startswith("1 labels")
    assert warning.endswith(f"'tip.' in {tmp_path / 'labels.csv'}, line 3.")
