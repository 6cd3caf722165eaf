"""Prometheus metrics. All come from the database, so every web process gives the same answer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trigpoint_server.core.broker import Queue
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case, CaseState
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.models.monitoring import RequestCount
from trigpoint_server.operations.request_counter import BOUNDS_MS
from trigpoint_server.operations.workers import count_live_workers

_RECENT_JOBS = 100


@dataclass(frozen=True)
class Metrics(Collector):
    session: Session

    def collect(self) -> Iterator[Metric]:
        for family in (_requests, _cases, _jobs, _oldest_waiting, _job_times, _workers):
            yield family(self.session)


def _requests(session: Session) -> Metric:
    family = HistogramMetricFamily("trigpoint_request_seconds", "Time to answer.", labels=["route", "status"])
    series = defaultdict(list)
    for row in session.scalars(select(RequestCount)):
        series[row.route, str(row.status)].append(row)
    for labels, rows in sorted(series.items()):
        buckets = [
            (str(bound / 1000), sum(row.requests for row in rows if row.within_ms <= bound))
            for bound in BOUNDS_MS
        ]
        buckets.append(("+Inf", sum(row.requests for row in rows)))
        family.add_metric(labels, buckets, sum(row.microseconds for row in rows) / 1e6)
    return family


def _cases(session: Session) -> Metric:
    family = GaugeMetricFamily("trigpoint_cases", "Cases in all projects.", labels=["state"])
    counts = dict(session.execute(select(Case.state, func.count()).group_by(Case.state)).all())
    for state in CaseState:
        family.add_metric([state], counts.get(state, 0))
    return family


def _jobs(session: Session) -> Metric:
    family = GaugeMetricFamily("trigpoint_jobs", "Background jobs.", labels=["kind", "state"])
    counted = select(Job.state, Job.kind, func.count()).group_by(Job.state, Job.kind)
    counts = {(kind, state): count for state, kind, count in session.execute(counted)}
    for kind in JobKind:
        for state in JobState:
            family.add_metric([kind, state], counts.get((kind, state), 0))
    return family


def _oldest_waiting(session: Session) -> Metric:
    family = GaugeMetricFamily("trigpoint_job_wait_seconds", "Age of the oldest queued job.", labels=["kind"])
    queued = select(Job.created_at).where(Job.state == JobState.QUEUED).order_by(Job.id).limit(1)
    for kind in JobKind:
        since = session.scalar(queued.where(Job.kind == kind))
        family.add_metric([kind], (now() - since).total_seconds() if since else 0)
    return family


def _job_times(session: Session) -> Metric:
    about = f"Median running time of the last {_RECENT_JOBS} jobs that succeeded."
    family = GaugeMetricFamily("trigpoint_job_run_seconds", about, labels=["kind"])
    done = select(Job.started_at, Job.finished_at).where(Job.state == JobState.SUCCEEDED)
    for kind in JobKind:
        recent = session.execute(done.where(Job.kind == kind).order_by(Job.id.desc()).limit(_RECENT_JOBS))
        if times := [(end - start).total_seconds() for start, end in recent if start and end]:
            family.add_metric([kind], median(times))
    return family


def _workers(session: Session) -> Metric:
    family = GaugeMetricFamily("trigpoint_workers", "Workers that are alive.", labels=["queue"])
    alive = count_live_workers(session)
    for queue in Queue:
        family.add_metric([queue], alive[queue])
    return family
