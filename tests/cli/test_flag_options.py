"""The command and the Python API flag alike, with a model that an earlier release trained."""

import csv
import json
import tarfile

import pytest

import trigpoint as api
from harness.service import trigpoint
from tests.promises.keep import KEPT


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Its card says that gross errors were common, even among the most certain points."""
    folder = tmp_path_factory.mktemp("kept")
    with tarfile.open(KEPT / "0.1.0-schema-0005.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    path = folder / "model" / "model.json"
    card = json.loads(path.read_text())
    assert card["format_version"] == 1
    card["risk_table"]["of_gross_errors"] = card["risk_table"]["quantiles"][::20]
    path.write_text(json.dumps(card))
    return folder


def predict(sample, *options):
    out = sample / "out.csv"
    done = trigpoint("predict", sample / "model", sample / "images", "--out", out, *options)
    return list(csv.DictReader(out.read_text().splitlines())), done.stderr


def test_by_default_a_poor_model_flags_all_that_it_must_and_says_so(sample):
    rows, warnings = predict(sample)
    assert {row["flagged"] for row in rows} == {"true"}
    assert "must flag about 100% of all points" in warnings


@pytest.mark.parametrize(
    ("options", "arguments"),
    [(["--budget", 0.1], {"budget": 0.1}), (["--flag-policy", "top-bin"], {"flag_policy": "top-bin"})],
)
def test_python_takes_the_commands_options(sample, options, arguments):
    rows, warnings = predict(sample, *options)
    model = api.load_model(sample / "model")
    found = {path.name: model.predict(path, **arguments) for path in (sample / "images").iterdir()}

    assert [found[row["image"]][row["landmark"]].reason or "" for row in rows] == [
        row["reason"] for row in rows
    ]
    assert "false" in {row["flagged"] for row in rows}
    assert "must flag" not in warnings
