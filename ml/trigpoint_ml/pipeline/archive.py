"""A model folder as one zip file. Free of torch."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.archives import open_zipped_files
from trigpoint_ml.pipeline.card import CARD_FILE, WEIGHTS_FILE

SIZE_LIMITS = {CARD_FILE: 32 * 2**20, WEIGHTS_FILE: 4 * 2**30}
# Enough for 200,000 images. Validating more, if all were faulty, would take gigabytes of memory.
_MAX_VALUES = 300_000


def pack_model(files: Mapping[str, Path], target: Path) -> None:
    """Zip the files without compression, since weights hardly shrink."""
    with ZipFile(target, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)


def unpack_model(archive: Path, source: str, folder: Path) -> None:
    """Extract only the two files, from any depth. No name in the archive decides a path."""
    with open_zipped_files(archive, source, lambda path: path.name in SIZE_LIMITS) as members:
        for name, limit in SIZE_LIMITS.items():
            found = [member for member in members if PurePosixPath(member.name).name == name]
            if not found:
                raise InputError(f"{source}: not a model, since it has no {name}")
            if len(found) > 1:
                raise InputError(f"{source}: holds both {found[0].name} and {found[1].name}; zip one model")
            if found[0].size > limit:
                raise InputError(f"{source}: its {name} is over the limit of {limit // 2**20} MiB")
            found[0].unpack(folder / name, f"{source}: {name}")
    if (folder / CARD_FILE).read_bytes().count(b",") > _MAX_VALUES:
        raise InputError(f"{source}: its {CARD_FILE} holds over the limit of {_MAX_VALUES:,} values")
