"""The states of a case, and the transitions between them."""

from enum import StrEnum

from trigpoint_server.core.errors import ConflictError
from trigpoint_server.models.cases import UNFINISHED_CASE_STATES, Case, CaseState


class Transition(StrEnum):
    PREDICT = "predict"
    PREDICTED = "predicted"
    FAIL = "fail"
    SAVE = "save"
    SIGN = "sign"
    LABEL = "label"
    UNLABEL = "unlabel"
    AMEND = "amend"
    REJECT = "reject"
    REOPEN = "reopen"


_UNSIGNED = (*UNFINISHED_CASE_STATES, CaseState.LABELLED)

# For each transition: the states that allow it, and the state that it leads to. A person may save while a
# prediction is running, so that a new release never interrupts a review.
TRANSITIONS: dict[Transition, tuple[tuple[CaseState, ...], CaseState]] = {
    Transition.PREDICT: (UNFINISHED_CASE_STATES, CaseState.PREDICTING),
    Transition.PREDICTED: (UNFINISHED_CASE_STATES, CaseState.OPEN),
    Transition.FAIL: ((CaseState.PREDICTING,), CaseState.FAILED),
    Transition.SAVE: (_UNSIGNED, CaseState.OPEN),
    Transition.SIGN: ((CaseState.OPEN,), CaseState.SIGNED),
    Transition.LABEL: (UNFINISHED_CASE_STATES, CaseState.LABELLED),
    Transition.UNLABEL: ((CaseState.LABELLED,), CaseState.OPEN),
    Transition.AMEND: ((CaseState.SIGNED,), CaseState.OPEN),
    Transition.REJECT: (_UNSIGNED, CaseState.REJECTED),
    Transition.REOPEN: ((CaseState.REJECTED,), CaseState.OPEN),
}


def allows_transition(case: Case, transition: Transition) -> bool:
    return case.state in TRANSITIONS[transition][0]


def require_transition(case: Case, transition: Transition) -> None:
    if not allows_transition(case, transition):
        raise ConflictError(f"case {case.id} is {case.state}, and so cannot be changed")


def cancel_blocked_reason(case: Case) -> str | None:
    """Say why the case's amendment cannot be cancelled, or return None if it can."""
    if case.amendment is None or case.state is not CaseState.OPEN:
        return f"case {case.id} is not being amended"
    if case.must_be_signed_again:
        return "the last signature no longer holds, so the case must be signed again or rejected"
    return waiting_reason(case)


def waiting_reason(case: Case) -> str | None:
    return case.awaits and f"case {case.id} still waits for its {case.awaits.replace('_', ' ')}"
