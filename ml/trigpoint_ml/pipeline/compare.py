"""The comparison of two models on the same images, which neither has learned from."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.evaluation.gate import Comparison, evaluate_gate
from trigpoint_ml.evaluation.outcomes import Outcome, score_estimates
from trigpoint_ml.evaluation.summary import summarise
from trigpoint_ml.labels.examples import Example, exclude_known_patients
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.flags import GROSS_ERROR_FACTOR, FlagPolicy, apply_flags, decide_flags


def compare_models(
    candidate: TrainedModel,
    baseline: TrainedModel | None,
    examples: Sequence[Example],
    protocol: Protocol,
    policy: FlagPolicy,
    progress: Progress,
) -> Comparison:
    """Each model flags as it would in service: by its own calibration, under this protocol and policy."""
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
            flags = decide_flags(estimates, policy, model.card.flag_calibration, protocol, spacing)
            scored += score_estimates(str(index), apply_flags(estimates, flags), example.points, spacing)

    gross = GROSS_ERROR_FACTOR * protocol.tolerance_mm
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
