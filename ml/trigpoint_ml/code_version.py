"""Which code made a model."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def code_version() -> str:
    """Such as 0.1.0+3fa9c1d07b2e. The digest of this library's source tells a version's commits apart."""
    root, digest = Path(__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        digest.update(f"{name}\0{(root / name).read_text('utf-8')}\0".encode())
    return f"{version('trigpoint')}+{digest.hexdigest()[:12]}"
