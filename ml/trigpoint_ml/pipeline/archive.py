"""A model folder as one zip file. Free of torch."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.archives import open_zipped_files
from trigpoint_ml.pipeline.card import CARD_FILE, WEIGHTS_FILE

# JOINED: A model folder as one zip file. Free of torch.


SIZE_LIMITS = {CARD_FILE: 32 * 2**20, WEIGHTS_FILE: 4 * 2**30}
# Enough for 200,000 images. A small file of faulty values would otherwise take gigabytes to find fault with.
_MOST_VALUES = 300_000


def pack_model(files: Mapping[str, Path], target: Path) -> None:
    """Not compressed, since weights hardly shrink."""
    with ZipFile(target, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)


def unpack_model(archive: Path, called: str, folder: Path) -> None:
    """Takes the two files from any depth, and leaves the rest. No name in the archive decides a path."""
    with open_zipped_files(archive, called, lambda path: path.name in SIZE_LIMITS) as members:
        for name, most in SIZE_LIMITS.items():
            found = [member for member in members if PurePosixPath(member.name).name == name]
            if not found:
                raise InputError(f"{called}: not a model, since it has no {name}")
            if len(found) > 1:
                raise InputError(f"{called}: holds both {found[0].name} and {found[1].name}; zip one model")
            if found[0].size > most:
                raise InputError(f"{called}: its {name} is over the limit of {most // 2**20} MiB")
            found[0].unpack(folder / name, f"{called}: {name}")
    if (folder / CARD_FILE).read_bytes().count(b",") > _MOST_VALUES:
        raise InputError(f"{called}: its {CARD_FILE} holds over the limit of {_MOST_VALUES:,} values")
