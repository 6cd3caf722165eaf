import socket

from safetensors.torch import save_file
from torch import ones

from trigpoint_ml.encoders.resnet import ResNetEncoder

SMALL = {"localiser": {"members": 1, "input_size": 64}, "fine": {"members": 0}, "refiner": {"name": "none"}}


def test_with_a_folder_of_weights_nothing_reaches_for_the_network(site, new_heads, tmp_path, monkeypatch):
    weights = ResNetEncoder(64).state_dict() | {"conv1.weight": ones(64, 3, 7, 7)}
    save_file(weights, tmp_path / "model.safetensors")
    site.installation.settings = site.installation.settings.model_copy(update={"pretrained": tmp_path})
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("there is no network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    # Its cache would hide a download.
    monkeypatch.setattr("trigpoint_ml.encoders.pretrained.hf_hub_download", refuse)

    site.import_(new_heads.paths, new_heads.labels)
    site.admin.post(
        "/api/v1/projects/ceph/trainings", json={"steps": 1, "settings": SMALL}
    ).raise_for_status()
    site.work()
    (release,) = site.get("/projects/ceph/releases")["items"]
    site.admin.post(
        f"/api/v1/releases/{release['id']}/activation", json={"reason": "first"}
    ).raise_for_status()
    case = site.sign(site.add_case())
    site.work()

    assert (release["report"]["pretrained"], case["state"], attempts) == (True, "signed", [])
    assert {job["state"] for job in site.get("/projects/ceph/jobs")["items"]} == {"succeeded"}
