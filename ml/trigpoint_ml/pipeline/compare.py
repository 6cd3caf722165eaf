"""The comparison of two models on the same images, which neither has learned from."""

import typing
from collections.abc import Sequence

import numpy as np

from trigpoint_ml.evaluation.gate import Gate, evaluate_gate
from trigpoint_ml.evaluation.outcomes import Outcome, score_estimates
from trigpoint_ml.evaluation.summary import Summary, summarise
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.labels.examples import Example, exclude_known_patients
from trigpoint_ml.pipeline.card import ModelCard
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.types import Pixels, Record
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_ml.uncertainty.flags import GROSS_TOLERANCES, FlagPolicy, apply_flags, find_flags


class Predictor(typing.Protocol):
    @property
    def card(self) -> ModelCard: ...

    def predict(self, pixels: Pixels, spacing: Spacing | None, policy: FlagPolicy) -> list[Estimate]: ...


class Comparison(Record):
    images: int
    already_learned: int
    """The number of test images that were left out because a model learned from their patients."""
    candidate: Summary | None
    baseline: Summary | None
    gate: Gate | None
    """None if there is no baseline."""


def compare_models(
    candidate: Predictor,
    baseline: Predictor | None,
    examples: Sequence[Example],
    protocol: Protocol,
    policy: FlagPolicy,
    progress: Progress,
) -> Comparison:
    """Each model flags as it would in service: by its scored calibration, under this protocol and policy."""
    models = [candidate, baseline] if baseline else [candidate]
    learned = {checksum for model in models for checksum in model.card.learned_from}
    measurable = [example for example in examples if example.spacing and np.isfinite(example.points).any()]
    new = set(exclude_known_patients(examples, learned))
    unseen = [example for example in measurable if example in new]

    outcomes: list[list[Outcome]] = [[] for _ in models]
    for index, example in enumerate(progress.over(unseen, "Testing on held-out images")):
        pixels, spacing = example.read(), example.spacing
        for model, scored in zip(models, outcomes, strict=True):
            estimates = model.predict(pixels, spacing, policy)
            flags = find_flags(estimates, policy, model.card.flag_calibration, protocol, spacing)
            scored += score_estimates(str(index), apply_flags(estimates, flags), example.points, spacing)

    gross = GROSS_TOLERANCES * protocol.tolerance_mm
    patients = [unseen[int(outcome.image)].patient for outcome in outcomes[0]]
    summaries = [
        summarise(scored, "mm", model.card.settings.bins, gross) if scored else None
        for model, scored in zip(models, outcomes, strict=True)
    ]
    return Comparison(
        images=len(unseen),
        already_learned=len(measurable) - len(unseen),
        candidate=summaries[0],
        baseline=summaries[1] if baseline else None,
        gate=evaluate_gate(outcomes[0], outcomes[1], patients, protocol.tolerance_mm) if baseline else None,
    )
