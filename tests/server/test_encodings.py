import io
import itertools

import numpy as np
import pydicom
import pytest

from harness.encodings import INEXACT, encodings

pytestmark = pytest.mark.slow

SPACING_MM = 0.3


def test_ten_encodings_are_predicted_within_three_tenths_of_a_millimetre(
    site, tiny_model, new_heads, tmp_path, monkeypatch
):
    # In bfloat16, a change in a pixel's last bit can send this half-trained model to another peak.
    # `bench.encodings` measures a real model in the precision that it really runs in.
    monkeypatch.setattr("trigpoint_ml.engine.precision.has_bfloat16", lambda device: False)
    site.release(tiny_model)
    files = encodings(pydicom.dcmread(new_heads.paths[0]).pixel_array, tmp_path, SPACING_MM)
    points = {
        name: SPACING_MM * np.array([(each["x"], each["y"]) for each in site.add_case(file)["landmarks"]])
        for name, file in files.items()
    }
    inexact = [points.pop(name) for name in INEXACT]

    assert (
        len({pydicom.dcmread(io.BytesIO(file)).file_meta.TransferSyntaxUID for file in files.values()}) == 6
    )
    assert [each.shape for each in points.values()] == [(19, 2)] * 10
    for one, other in itertools.combinations(points, 2):
        assert np.linalg.norm(points[one] - points[other], axis=1).max() < 0.3, (one, other)
    for each in inexact:
        assert np.median(np.linalg.norm(each - points["8 bits"], axis=1)) < 0.3
