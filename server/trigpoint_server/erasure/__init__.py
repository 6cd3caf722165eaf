"""Erasing a patient from a project. Read the files in this order:

1. `patients` finds the patient.
2. `scope` lists the rows that the erasure covers.
3. `preview` tells the admin what will go, and what an erasure cannot reach.
4. `erasure_requests` starts the erasure, and replays it if a restore brings the patient back.
5. `job_steps` is the job: it writes to the `ledger`, and then calls the `redaction` of free text and the
   `deletion` of rows and files.
"""
