"""Releases as models in memory."""

import shutil
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from trigpoint_ml.devices import choose_device
from trigpoint_ml.errors import InputError
from trigpoint_ml.model.folder import load_model
from trigpoint_ml.model.model import Model
from trigpoint_server.installation import Installation
from trigpoint_server.releases.tables import Release


def model_of(installation: Installation, release: Release) -> Model:
    return _load(installation, tuple(release.files.items()))


@lru_cache(maxsize=4)
def _load(installation: Installation, files: tuple[tuple[str, str], ...]) -> Model:
    with TemporaryDirectory(dir=installation.incoming) as folder:
        for name, checksum in files:
            if Path(name).name != name:
                raise InputError("the release names a file outside its folder")
            with installation.store.local_path(checksum) as stored:
                shutil.copyfile(stored, Path(folder, name))
        return load_model(Path(folder), choose_device(installation.settings.device))
