"""The version of this library's code, which a model records."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def code_version() -> str:
    """Return a text such as 0.1.0+3fa9c1d07b2e. The source's digest tells a version's commits apart."""
    root, digest = Path(__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        digest.update(f"{name}\0{(root / name).read_text('utf-8')}\0".encode())
    return f"{version('trigpoint')}+{digest.hexdigest()[:12]}"
