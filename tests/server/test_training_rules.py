from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from tests.server.small_trainings import activate, place_by_hand, post, train
from trigpoint_server.models.base import now
from trigpoint_server.operations.sweep import sweep
from trigpoint_server.releases.training_rule import start_due_trainings

pytestmark = pytest.mark.sql

RULE = "/projects/ceph/training-rule"


def set_rule(site, **rule):
    return site.admin.put(f"/api/v1{RULE}", json=rule)


def trainings_after_a_sweep(site):
    sweep(site.installation)
    return site.get("/projects/ceph/jobs", kind="train")["items"]


def test_so_many_new_reviews_start_one_training_which_activates_nothing(site):
    place_by_hand(site, 2)
    first = activate(site, train(site)["release_id"])
    set_rule(site, after_reviews=3).raise_for_status()
    place_by_hand(site, 2)
    assert (len(trainings_after_a_sweep(site)), site.get(RULE)["new_reviews"]) == (1, 2)

    place_by_hand(site, 1)
    with ThreadPoolExecutor() as processes:
        list(processes.map(start_due_trainings, [site.installation] * 4))
    site.work(reports=False)
    job, _ = trainings_after_a_sweep(site)

    training, release = (
        site.get(f"/trainings/{job['training_id']}"),
        site.get(f"/releases/{job['release_id']}"),
    )
    assert (training["started_by"], training["parent"]["id"]) == ("training rule", first["id"])
    assert (release["state"], release["settings"]) == ("candidate", first["settings"])


def test_a_rules_training_that_is_stopped_stays_stopped(site):
    set_rule(site, after_reviews=1).raise_for_status()
    place_by_hand(site, 1)
    (job,) = trainings_after_a_sweep(site)
    post(site, f"/jobs/{job['id']}/cancellation").raise_for_status()
    assert len(trainings_after_a_sweep(site)) == 1


@pytest.mark.parametrize("new_labels", [0, 1])
def test_a_schedule_keeps_its_hour_skips_what_it_missed_and_needs_new_labels(site, new_labels):
    if new_labels:
        place_by_hand(site, 1)
    begun = (now() - timedelta(days=15)).astimezone(timezone(timedelta(hours=9)))
    set_rule(site, every_days=7, next_at=begun.isoformat()).raise_for_status()

    assert len(trainings_after_a_sweep(site)) == new_labels
    assert datetime.fromisoformat(site.get(RULE)["next_at"]) == begun + timedelta(days=21)


def test_a_date_with_no_period_trains_once(site):
    place_by_hand(site, 1)
    later, due = now() + timedelta(1), now() - timedelta(minutes=1)
    assert datetime.fromisoformat(set_rule(site, next_at=later.isoformat()).json()["next_at"]) == later
    assert trainings_after_a_sweep(site) == []

    set_rule(site, next_at=due.isoformat()).raise_for_status()
    assert (len(trainings_after_a_sweep(site)), site.get(RULE)["next_at"]) == (1, None)


def test_a_schedule_waits_for_its_time(site):
    place_by_hand(site, 1)
    assert set_rule(site, every_days=1).json()["next_at"]
    assert trainings_after_a_sweep(site) == []


def test_a_rule_that_cannot_be_meant_is_refused(site):
    zoneless, ancient = "2030-01-01T02:00", "0001-01-01T00:00+09:00"
    for rule in (
        {"after_reviews": 0},
        {"reviews": 5},
        *({"every_days": 1, "next_at": at} for at in (zoneless, ancient)),
    ):
        assert set_rule(site, **rule).status_code == 422
