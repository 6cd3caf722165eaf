from harness.service import trigpoint


def test_a_training_stops_where_the_pretrained_weights_cannot_be_fetched(new_heads, tmp_path, monkeypatch):
    def no_network(*_, **__):
        raise FileNotFoundError("neither in the cache nor within reach")

    monkeypatch.setattr("trigpoint_ml.encoders.pretrained.hf_hub_download", no_network)
    options = ["--labels", new_heads.labels, "--protocol", "ceph19", "--steps", "1", "--out", tmp_path / "m"]
    done = trigpoint("train", new_heads.folder, *options, check=False)

    assert (done.returncode, (tmp_path / "m" / "model.json").exists()) == (1, False)
    assert all(way_out in done.stderr for way_out in ("TRIGPOINT_PRETRAINED", "pretrained: false"))
