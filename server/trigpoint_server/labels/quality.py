"""The quality filter, over a project's cases."""

from collections.abc import Sequence

import numpy as np

from trigpoint_ml.evaluation.quality_filter import keep_images
from trigpoint_ml.uncertainty.estimate import Reason
from trigpoint_server.cases.states import CaseState
from trigpoint_server.cases.tables import Case
from trigpoint_server.labels.case_labels import said_by_people


def trustworthy(cases: Sequence[Case], names: Sequence[str], dropped_bins: int) -> list[Case]:
    """Without the cases that would bring along a model's point from the worst of 50 bins."""
    uncertainties = np.array([_uncertainties(case, names) for case in cases]).reshape(-1, len(names))
    return [case for case, kept in zip(cases, keep_images(uncertainties, dropped_bins), strict=True) if kept]


def _uncertainties(case: Case, names: Sequence[str]) -> list[float]:
    """A person's point needs no trust. On an unfamiliar image the model's own doubt deserves none."""
    estimates = case.prediction.estimates if case.prediction and case.state is not CaseState.LABELLED else []
    decided = set[str]().union(*said_by_people(case).values())
    own = {
        each.name: np.nan
        if each.uncertainty is None or each.reason is Reason.UNFAMILIAR
        else each.uncertainty
        for each in estimates
        if each.name not in decided
    }
    return [own.get(name, -np.inf) for name in names]
