"""Finding a protocol: one of those built in, or a user's file."""

from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.yaml_files import read_yaml

_BUILT_IN = Path(__file__).with_name("built_in")


def built_in_names() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN.glob("*.yaml"))


def load_protocol(name_or_file: str) -> Protocol:
    if name_or_file.lower() in built_in_names():
        return read_yaml(_BUILT_IN / f"{name_or_file.lower()}.yaml", Protocol)
    if not Path(name_or_file).exists():
        names = ", ".join(built_in_names())
        raise InputError(f"{name_or_file}: neither a file nor a built-in protocol ({names})")
    return read_yaml(Path(name_or_file), Protocol)
