"""Reading labels, whichever format they are in."""

from pathlib import Path

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.csv_format import read_csv_labels
from trigpoint_ml.labels.isbi_format import is_isbi_file, read_isbi_labels
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.repeats import contradictions, without_repeats
from trigpoint_ml.protocols.loading import load_protocol
from trigpoint_ml.protocols.protocol import Protocol


def read_labels(path: Path, protocol: Protocol | None) -> list[Label]:
    """With no protocol, a table's landmark names are only normalised, and ISBI files follow ceph19."""
    if path.is_dir() or is_isbi_file(path):
        labels = read_isbi_labels(path, protocol or load_protocol("ceph19"))
    else:
        labels = read_csv_labels(path, protocol)
    if not labels:
        raise InputError(f"{path}: there are no labels under the header")
    refuse_if_any(contradictions(labels))
    return without_repeats(labels)
