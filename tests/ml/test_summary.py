from trigpoint_ml.evaluation.outcomes import Outcome
from trigpoint_ml.evaluation.summary import summarise
from trigpoint_ml.uncertainty.estimate import Estimate


def test_points_are_counted_within_the_protocols_own_tolerance():
    point = Estimate(name="a", x=0, y=0)
    outcomes = [Outcome("image", point, (0, 0), error, None) for error in (1, 3.5, 6, 8)]
    summary = summarise(outcomes, "mm", bins=5, gross=7)

    assert {limit: summary.within[limit] for limit in summary.limits} == {"3.5": 0.5, "7": 0.75}
