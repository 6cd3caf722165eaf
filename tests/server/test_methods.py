"""The published methods as releases. The server knows nothing of them."""

import pytest

from harness.service import trigpoint

pytestmark = pytest.mark.slow

CONFIG = """
localiser: {members: 1, steps: 150, input_size: 96, width: 16, pretrained: false}
schedule: {rate: 0.01, decay: one-cycle}
fine: {members: 0}
refiner: none
measure: candidate-smoothing
"""


def test_a_phd_net_serves_from_ingest_to_signature(site, heads, new_heads, made_once, tmp_path):
    (tmp_path / "phd.yaml").write_text(CONFIG)
    options = ["--labels", heads.labels, "--protocol", "ceph19", "--config", tmp_path / "phd.yaml"]
    train = ["train", heads.folder, *options, "--localiser", "phd-net", "--out"]
    site.release(made_once("phd-net", lambda out: trigpoint(*train, out)))

    # By default, a model that is trained this briefly flags every point.
    policy = {"rule": "budget", "share": 0.2}
    site.admin.put("/api/v1/projects/ceph/flag-policy", json=policy).raise_for_status()
    case = site.add_case(new_heads.paths[0].read_bytes())
    assert case["state"] == "open"
    assert [bool(each["bin"]) for each in case["landmarks"]] == [True] * 19
    assert "high uncertainty" in {each["reason"] for each in case["landmarks"]}
    assert not all(each["flagged"] for each in case["landmarks"])
    assert site.review(case, sign=True).status_code == 422
    assert site.sign(case)["state"] == "signed"
