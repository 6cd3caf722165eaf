"""Erasing a patient from a project. Read the files in this order:

1. `patients` finds the patient.
2. `scope` lists the rows that the erasure covers.
3. `preview` tells the admin what will go, and what an erasure cannot reach.
4. `erasures` starts the erasure, and replays it if a restore brings the patient back.
5. `job` runs the steps: it writes to the `ledger`, and then does the `redaction` and the `deletion`.
"""
