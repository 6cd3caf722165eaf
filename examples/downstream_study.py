"""A downstream study on synthetic heads: does the lower jaw lie far behind the upper?

Each image is aligned by three predicted landmarks, reduced by multilinear PCA and classified by an SVM, which
is trained with and without the quality filter.

    python examples/downstream_study.py [--model FOLDER]
"""

import csv
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import trigpoint

# These stand in for your own images, labels and diagnoses.
from trigpoint.demo.heads.radiograph import draw_head, write_heads
from trigpoint_ml.protocols.protocol import load_protocol

Floats = NDArray[np.float64]

ANCHORS = ("sella", "nasion", "ans")
SIDE, STEP = 48, 12
"""The aligned picture's side, and how many of the image's pixels lie between two of its own."""
FIRST_SEED = 1000
"""Beyond the heads that the demo's model learned from."""
SMALL_MODEL = """
localiser: {members: 2, steps: 200, input_size: 128, width: 8, pretrained: false}
fine: {members: 0}
refiner: {name: none}
"""


class Cohort(NamedTuple):
    pictures: Floats
    uncertainties: Floats
    diagnoses: NDArray[np.bool_]


def train_small_model(heads: int = 60, steps: int = 200) -> trigpoint.Model:
    with TemporaryDirectory() as temporary:
        folder, names = Path(temporary), load_protocol("ceph19").names
        with (folder / "labels.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["image", "landmark", "x", "y"])
            for path, head in write_heads(folder / "images", range(heads)):
                table.writerows([path.name, name, *xy] for name, xy in zip(names, head.points, strict=True))
        (folder / "small.yaml").write_text(SMALL_MODEL)
        options = [
            "--labels",
            folder / "labels.csv",
            "--protocol",
            "ceph19",
            "--config",
            folder / "small.yaml",
        ]
        command = ["train", folder / "images", *options, "--steps", steps, "--out", folder / "model"]
        subprocess.run([sys.executable, "-m", "trigpoint", *map(str, command)], check=True)
        return trigpoint.load_model(folder / "model")


def gather(model: trigpoint.Model, count: int) -> Cohort:
    images, anchors, uncertainties, angles = [], [], [], []
    for head in map(draw_head, range(FIRST_SEED, FIRST_SEED + count)):
        found = model.predict(head.pixels, spacing=head.spacing.x)
        images.append(head.pixels)
        anchors.append([complex(found[name].x, found[name].y) for name in ANCHORS])
        uncertainties.append([found[name].uncertainty for name in ANCHORS])
        true = dict(zip(model.landmarks, head.points @ (1, 1j), strict=True))
        angles.append(np.angle((true["b_point"] - true["nasion"]) / (true["a_point"] - true["nasion"])))
    usual = np.mean(anchors, axis=0)
    pictures = [align(image, np.array(own), usual) for image, own in zip(images, anchors, strict=True)]
    return Cohort(np.array(pictures), np.array(uncertainties, float), np.array(angles) > np.median(angles))


def align(image: NDArray[np.uint8], anchors: NDArray[np.complex128], usual: NDArray[np.complex128]) -> Floats:
    """Turned, scaled and shifted so that the anchors, as x + iy, come closest to their usual places."""
    turn, shift = np.polyfit(usual, anchors, 1)
    rows, columns = STEP * (np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)
    places = turn * (columns + 1j * rows + complex(*image.shape[::-1]) / 2) + shift
    blurred = gaussian_filter(image, STEP / 3, output=float)
    picture = map_coordinates(blurred, [places.imag, places.real], order=1, mode="nearest")
    return np.asarray((picture - picture.mean()) / picture.std())


def multilinear_pca(pictures: Floats, rank: int) -> tuple[Floats, Floats]:
    """The `rank` patterns down a column and along a row that keep the most variance, found by turns."""

    def leading(stack: Floats) -> Floats:
        return np.asarray(np.linalg.eigh((stack @ stack.mT).sum(axis=0)).eigenvectors[:, -rank:])

    centred = pictures - pictures.mean(axis=0)
    across = leading(centred.mT)
    for _ in range(3):
        down = leading(centred @ across)
        across = leading(centred.mT @ down)
    return down, across


def classify(cohort: Cohort, training: NDArray[np.int64]) -> Floats:
    """Every image's score, from a classifier that saw only `training`."""
    down, across = multilinear_pca(cohort.pictures[training], rank=16)
    features = (down.T @ cohort.pictures @ across).reshape(len(cohort.pictures), -1)
    svm = make_pipeline(StandardScaler(), SVC(kernel="linear", C=0.01))
    return np.asarray(svm.fit(features[training], cohort.diagnoses[training]).decision_function(features))


def gain_interval(truth: NDArray[np.bool_], before: Floats, after: Floats) -> tuple[float, float]:
    def gain(*by_diagnosis: NDArray[np.int64]) -> float:
        drawn = np.concatenate(by_diagnosis)
        return float(roc_auc_score(truth[drawn], after[drawn]) - roc_auc_score(truth[drawn], before[drawn]))

    by_diagnosis = np.flatnonzero(truth), np.flatnonzero(~truth)
    low, high = bootstrap(by_diagnosis, gain, n_resamples=300, method="percentile", rng=0).confidence_interval
    return low, high


def study(model: Path | None = None, heads: int = 300) -> None:
    """A third of the heads each train, validate and test. With no ceph19 model, a small one is trained."""
    cohort = gather(trigpoint.load_model(model) if model else train_small_model(), heads)
    training, validation, test = np.array_split(np.arange(heads), 3)

    def validate(kept: NDArray[np.bool_]) -> float:
        if len(set(cohort.diagnoses[training[kept]])) < 2:
            return 0
        scores = classify(cohort, training[kept])
        return float(roc_auc_score(cohort.diagnoses[validation], scores[validation]))

    doubts = cohort.uncertainties[training]
    choices = {
        "that the filter keeps": trigpoint.quality_filter(doubts, validate),
        "outside the worst 5 of 50 bins": (doubts <= np.quantile(doubts, 45 / 50, axis=0)).all(axis=1),
    }
    truth, plain = cohort.diagnoses[test], classify(cohort, training)[test]
    print(f"Area under the ROC curve on {len(test)} test heads, and the 95% interval of its gain")
    print(f"  trained on all {len(training)} heads: {roc_auc_score(truth, plain):.3f}")
    for which, kept in choices.items():
        filtered = classify(cohort, training[kept])[test]
        low, high = gain_interval(truth, plain, filtered)
        print(
            f"  on the {kept.sum()} {which}: {roc_auc_score(truth, filtered):.3f} ({low:+.3f} to {high:+.3f})"
        )


if __name__ == "__main__":
    typer.run(study)
