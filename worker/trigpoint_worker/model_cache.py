"""Releases as models in memory. The last few stay loaded."""

from functools import lru_cache

from trigpoint_ml.engine.devices import choose_device
from trigpoint_ml.pipeline.model import TrainedModel, load_model
from trigpoint_server.installation import Installation
from trigpoint_server.models.releases import Release
from trigpoint_server.releases.model_files import model_folder


def load_release(installation: Installation, release: Release) -> TrainedModel:
    return _load(installation, tuple(release.files.items()), f"release {release.number}")


@lru_cache(maxsize=4)
def _load(installation: Installation, files: tuple[tuple[str, str], ...], name: str) -> TrainedModel:
    with model_folder(installation, dict(files), name) as folder:
        return load_model(folder, choose_device(installation.settings.device))
