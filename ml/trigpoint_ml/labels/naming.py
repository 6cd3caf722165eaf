"""Which landmark a point is: by its name, or by its place in a file that has no names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.labels.label import Label
from trigpoint_ml.protocols.loading import load_protocol
from trigpoint_ml.protocols.names import normalise, unknown_landmark
from trigpoint_ml.protocols.protocol import Protocol


def with_protocol_names(labels: Sequence[Label], protocol: Protocol | None) -> list[Label]:
    """With no protocol, names are only normalised."""
    origins = {label.landmark: label.origin for label in reversed(labels)}
    names = {text: protocol.find(text) if protocol else normalise(text) for text in origins}
    unknown = [text for text in dict.fromkeys(label.landmark for label in labels) if not names[text]]
    refuse_if_any([f"{origins[text]}: {_unknown(text, protocol)}" for text in unknown])
    return [
        label
        if names[label.landmark] == label.landmark
        else replace(label, landmark=str(names[label.landmark]))
        for label in labels
    ]


def default_order(protocol: Protocol | None) -> tuple[str, ...]:
    return protocol.names if protocol else _isbi_names()


def names_by_order(count: int, protocol: Protocol | None, origin: str) -> tuple[str, ...]:
    names = default_order(protocol)
    require_all(count, names, origin)
    return names


def require_all(count: int, names: Sequence[str], origin: str) -> None:
    """Where only their order names the points, one too few renames the rest."""
    if count != len(names):
        raise InputError(
            f"{origin}: {count} points, but the protocol has {len(names)} landmarks, "
            "and nothing but their order names them"
        )


def landmark_order(labels: Iterable[Label], protocol: Protocol | None) -> tuple[str, ...]:
    return protocol.names if protocol else tuple(dict.fromkeys(label.landmark for label in labels))


@cache
def _isbi_names() -> tuple[str, ...]:
    return load_protocol("ceph19").names


def _unknown(text: str, protocol: Protocol | None) -> str:
    return unknown_landmark(text[:100], protocol.names) if protocol and text else "the point has no name"
