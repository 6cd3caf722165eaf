"""The handlers, which do the work of each kind of job. `models.job_registry` lists them.

A handler takes `(installation, lease, progress)`. If it also declares `payload: SomePayload`, it gets the
job's payload as that type.

- If it returns, the job has succeeded, unless the handler has ended or requeued it through `leases`.
- If it raises, the job fails with that error. A transient error only postpones the job.
- A job may run twice. So a handler calls `leases.succeed` or `leases.extend` in each transaction that must
  commit only once.
"""
