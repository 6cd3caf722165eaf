"""Background jobs: `queue` creates and ends them, and `leases` gives each to one worker at a time.

The kinds of job are in `models.job_registry`, and their handlers in `trigpoint_worker.handlers`. Cancelling,
retrying and crash recovery affect cases, trainings and deliveries, so they are higher up, in `operations`.
"""
