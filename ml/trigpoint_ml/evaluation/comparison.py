"""Two models on the same images, which neither has learned from."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from trigpoint_ml.arrays import Pixels
from trigpoint_ml.evaluation.gate import Gate, weigh
from trigpoint_ml.evaluation.outcome import Outcome, judge
from trigpoint_ml.evaluation.summary import Summary, summarise
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.model.card import Card
from trigpoint_ml.progress import Progress
from trigpoint_ml.records import Record
from trigpoint_ml.training.example import Example
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_ml.uncertainty.flags import DEFAULT_POLICY, GROSS_TOLERANCES, FlagPolicy


class Predictor(Protocol):
    @property
    def card(self) -> Card: ...

    def predict(self, pixels: Pixels, spacing: Spacing | None, policy: FlagPolicy) -> list[Estimate]: ...


class Comparison(Record):
    images: int
    already_learned: int
    """Test images that were left out because one of the models learned from their patients."""
    candidate: Summary | None
    baseline: Summary | None
    gate: Gate | None = None
    """None where the candidate stands alone."""


def compare(
    candidate: Predictor,
    baseline: Predictor | None,
    examples: Sequence[Example],
    progress: Progress,
    policy: FlagPolicy = DEFAULT_POLICY,
) -> Comparison:
    models = [candidate, baseline] if baseline else [candidate]
    learned = {checksum for model in models for checksum in model.card.learned_from}
    measurable = [example for example in examples if example.spacing and np.isfinite(example.points).any()]
    known = {example.patient for example in examples if example.checksum in learned}
    fair = [example for example in measurable if example.patient not in known]

    outcomes: list[list[Outcome]] = [[] for _ in models]
    for index, example in enumerate(progress.over(fair, "Testing on held-out images")):
        pixels = example.read()
        for model, own in zip(models, outcomes, strict=True):
            own += judge(
                str(index), model.predict(pixels, example.spacing, policy), example.points, example.spacing
            )

    # The baseline's, so that a candidate from elsewhere cannot set its own bar.
    tolerance = models[-1].card.protocol.tolerance_mm
    gross = GROSS_TOLERANCES * tolerance
    patients = [fair[int(outcome.image)].patient for outcome in outcomes[0]]
    summaries = [
        summarise(own, "mm", model.card.settings.bins, gross) if own else None
        for model, own in zip(models, outcomes, strict=True)
    ]
    return Comparison(
        images=len(fair),
        already_learned=len(measurable) - len(fair),
        candidate=summaries[0],
        baseline=summaries[1] if baseline else None,
        gate=weigh(outcomes[0], outcomes[1], patients, tolerance) if baseline else None,
    )
