"""Synthetic heads and a narrow model, made once a run."""

import csv
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.service import Service, trigpoint
from trigpoint_ml.protocols.loading import load_protocol
from trigpoint_ml.synthetic.files import write_heads

TINY_CONFIG = """
localiser: {members: 2, steps: 100, input_size: 96, width: 8, pretrained: false}
fine: {members: 1, steps: 60, width: 8}
refiner: {steps: 4, batch: 2, inducing_patches: 4}
"""


@dataclass(frozen=True)
class Heads:
    """DICOM files of 640 by 800 pixels of 0.3 mm, each of its own patient."""

    folder: Path
    labels: Path
    paths: list[Path]


def _heads(folder, seeds):
    names = load_protocol("ceph19").names
    drawn = write_heads(folder / "images", seeds)
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = [
            (path.name, name, *xy) for path, own in drawn for name, xy in zip(names, own.points, strict=True)
        ]
        csv.writer(file).writerows([("image", "landmark", "x", "y"), *rows])
    return Heads(folder / "images", folder / "labels.csv", [path for path, _ in drawn])


@pytest.fixture(scope="session")
def heads(tmp_path_factory):
    """Enough to train and calibrate on. `tiny_model` has learned from all of them."""
    return _heads(tmp_path_factory.mktemp("heads"), range(100, 160))


@pytest.fixture(scope="session")
def new_heads(tmp_path_factory):
    """Ten that no model has seen."""
    return _heads(tmp_path_factory.mktemp("new_heads"), range(10, 20))


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "tiny.yaml"
    path.write_text(TINY_CONFIG)
    return path


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, heads, tiny_config):
    """A calibrated ceph19 model folder."""
    out = tmp_path_factory.mktemp("models") / "tiny"
    options = ["--labels", heads.labels, "--protocol", "ceph19", "--config", tiny_config, "--out", out]
    trigpoint("train", heads.folder, *options)
    return out


@pytest.fixture
def service(tmp_path):
    """An empty data folder. Call `service.start()` for the real server and workers."""
    with Service(tmp_path / "home") as service:
        yield service
