"""The worker on CUDA. This is the one test that may skip in CI."""

import math

import pytest
import torch
from ruamel.yaml import YAML

from tests.conftest import TINY_CONFIG
from tests.server.conftest import Site
from trigpoint_server.core.settings import Settings

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_the_worker_predicts_and_trains_on_cuda_as_on_the_cpu(site, tiny_model, heads, new_heads, tmp_path):
    sites = {"cpu": site, "cuda": Site(Settings(home=tmp_path / "cuda", device="cuda"))}
    points, errors = {}, {}
    for device, own in sites.items():
        own.release(tiny_model)
        cases = [own.add_case(path.read_bytes()) for path in new_heads.paths]
        points[device] = [(each["x"], each["y"]) for case in cases for each in case["landmarks"]]

        own.import_(heads.paths, heads.labels)
        body = {"preset": "quick", "settings": YAML(typ="safe").load(TINY_CONFIG)}
        job = own.admin.post("/api/v1/projects/ceph/trainings", json=body).raise_for_status().json()
        own.work()
        job = own.get(f"/jobs/{job['id']}")
        assert job["state"] == "succeeded", job["error"]
        report = own.get(f"/releases/{job['release_id']}")["report"]
        assert report["device"] == device
        errors[device] = report["errors_mm"]["refined"]

    # Rounding may tip a barely trained heatmap from one peak to another, so a few points may differ.
    differences = sorted(map(math.dist, *points.values()))
    assert differences[len(differences) * 8 // 10] < 1
    assert errors["cuda"] == pytest.approx(errors["cpu"], rel=0.35)
