"""Training on a share of the patients, to see what more labels would be worth."""

import hashlib
from collections.abc import Sequence

from trigpoint_ml.training.example import Example


def share_of(examples: Sequence[Example], share: float, seed: int) -> list[Example]:
    """Whole patients, and at least one. With one seed, a smaller share lies within a larger one."""
    patients = sorted(
        {example.patient for example in examples},
        key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest(),
    )
    kept = set(patients[: max(1, round(share * len(patients)))])
    return [example for example in examples if example.patient in kept]
