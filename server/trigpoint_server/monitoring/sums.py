"""What a tally keeps totals of."""

from collections.abc import Iterable

from trigpoint_server.monitoring.tables import Sums

PREDICTED = "predicted"
FLAGS = "flags"
SECONDS = "seconds"
BLIND_SECONDS = "blind seconds"
CORRECTION = "mm in bin "
"""With the bin's number after it."""


def added(parts: Iterable[Sums]) -> Sums:
    sums: Sums = {}
    for part in parts:
        for name, (total, count) in part.items():
            total_before, count_before = sums.get(name, (0, 0))
            sums[name] = total_before + total, count_before + count
    return sums


def count_of(sums: Sums, name: str) -> int:
    return sums[name][1] if name in sums else 0


def mean_of(sums: Sums, name: str) -> float | None:
    return sums[name][0] / sums[name][1] if name in sums else None
