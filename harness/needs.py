"""What a test needs from outside: missing, it skips on a user's machine and fails in CI."""

import os
import shutil
from pathlib import Path
from unittest import SkipTest

# Read now, since fixtures clear the settings from the environment.
_DATA = os.environ.get("TRIGPOINT_TEST_DATA")


def missing(reason):
    raise (RuntimeError if os.environ.get("CI") else SkipTest)(reason)


def program(*names):
    # Debian keeps servers in sbin, which is not on an ordinary user's path.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or missing(f"{names[0]} is not installed")


def real_data(folder):
    if not _DATA or not (Path(_DATA) / folder).exists():
        missing(f"TRIGPOINT_TEST_DATA names no folder that holds {folder}")
    return (Path(_DATA) / folder).resolve()


def dcmtk(name):
    """pynetdicom installs programs of the same names, so DCMTK's are sought beside one that is its alone."""
    return str(Path(program("dcmdump")).with_name(name))
