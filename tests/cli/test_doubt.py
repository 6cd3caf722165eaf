"""From a file with two simulated raters to each prediction's doubt."""

import csv

import numpy as np
import pytest
import torch

from tests.cli.test_experiments import SMALLEST, rows_of, run
from trigpoint_ml.labels.examples import examples_from_files
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.labelled_images import match_to_images
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.pipeline.calibrate import fit_rater_model
from trigpoint_ml.pipeline.model import load_model
from trigpoint_ml.progress import Progress
from trigpoint_ml.uncertainty.raters import select_multi_rater

SCATTER_PIXELS = {"sella": 1, "orbitale": 45}


@pytest.fixture
def two_raters(heads, tmp_path):
    random, labels = np.random.default_rng(0), [("image", "landmark", "x", "y", "rater")]
    for row in rows_of(heads.labels):
        point, scatter = np.array([row["x"], row["y"]], float), SCATTER_PIXELS.get(row["landmark"], 0)
        for rater in "ab" if scatter else "a":
            placed = (point + scatter * random.normal(size=2)).clip(0, 639)
            labels.append((row["image"], row["landmark"], *placed, rater))
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(labels)
    return tmp_path / "labels.csv"


def test_training_learns_the_raters_spread_and_the_model_folder_keeps_it(two_raters, heads, tmp_path):
    (tmp_path / "config.yaml").write_text(SMALLEST)
    options = ["--labels", two_raters, "--protocol", "ceph19", "--config", tmp_path / "config.yaml"]
    run("train", heads.folder, *options, "--out", tmp_path / "model")
    run("predict", tmp_path / "model", heads.paths[0], "--out", tmp_path / "out.csv")

    rows = {row["landmark"]: row for row in rows_of(tmp_path / "out.csv") if row["reader_spread_mm"]}
    spreads = {name: float(row["reader_spread_mm"]) for name, row in rows.items()}
    assert spreads == pytest.approx(
        {name: 0.3 * 2**0.5 * own for name, own in SCATTER_PIXELS.items()}, rel=0.2
    )
    # After one step, the model errs by more than any reader.
    assert {row["doubt"] for row in rows.values()} == {"the model does not know"}


@pytest.mark.slow
def test_a_trained_model_blames_the_readers_only_where_they_scatter(two_raters, heads, tiny_model):
    model = load_model(tiny_model, torch.device("cpu"))
    protocol = model.card.protocol
    attached = match_to_images(read_labels(two_raters, protocol), ImageFiles(heads.paths), None)
    examples, _ = examples_from_files(attached, protocol.names, Progress())
    model = fit_rater_model(model, select_multi_rater(examples[:12]), Progress())

    doubts = {each.name: each.doubt for each in model.predict(examples[-1].read(), examples[-1].spacing)}
    assert doubts == dict.fromkeys(protocol.names) | {
        "sella": "the model does not know",
        "orbitale": "readers would disagree",
    }
