"""Every change to a case. No other code writes a case's state, revision, points or flags.

A change that a reviewer would see increments the revision, so a write that is based on an older revision gets
a 409. `change.change_case` does that for one case, and `change.update_cases` for many.
"""
