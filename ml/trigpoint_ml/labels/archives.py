"""The labels inside a zip, as CVAT hands out its XML and COCO exports."""

import zipfile
import zlib
from lzma import LZMAError
from pathlib import Path, PurePosixPath

from trigpoint_ml.errors import InputError
from trigpoint_ml.labels.table import MAX_TABLE_MB
from trigpoint_ml.text_files import read_text


def texts_in_zip(path: Path) -> list[tuple[str, str]]:
    """What to call each file of labels, and its text."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _holds_labels(PurePosixPath(each.filename))]
            if not members:
                raise InputError(f"{path}: holds no annotations.xml or annotations/NAME.json; unpack it")
            if sum(each.file_size for each in members) > MAX_TABLE_MB * 1_000_000:
                raise InputError(f"{path}: its labels unpack to over the limit of {MAX_TABLE_MB} MB")
            files = (zipfile.Path(archive, each.filename) for each in members)
            return [(str(file), read_text(file, MAX_TABLE_MB)) for file in files]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: the zip is damaged, cut off or encrypted") from error


def _holds_labels(name: PurePosixPath) -> bool:
    if name.name.startswith("."):
        return False
    return name.name == "annotations.xml" or (name.parent.name, name.suffix) == ("annotations", ".json")
