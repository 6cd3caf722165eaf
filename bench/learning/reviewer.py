"""A simulated reviewer, who moves each point that they check to the junior doctor's label."""

import random
from collections.abc import Mapping, Sequence

from bench.learning.project import Json, Project

Truth = Mapping[tuple[str, str], tuple[float, float]]
"""By image and landmark."""


def review(project: Project, cases: Sequence[Json], truth: Truth, points: int, seed: int) -> tuple[int, int]:
    """Checks every flag, then random points until `points` are checked. Gives the count of each."""
    everything = [
        (case["image_name"], each["name"], each["flagged"]) for case in cases for each in case["landmarks"]
    ]
    flags = {(image, name) for image, name, flagged in everything if flagged}
    others = [(image, name) for image, name, flagged in everything if not flagged]
    drawn = random.Random(seed).sample(others, max(0, points - len(flags)))
    checked = flags.union(drawn)

    for case in cases:
        if case["state"] == "signed":
            continue
        keys = [(case["image_name"], each["name"]) for each in case["landmarks"]]
        moved = [
            {"name": key[1], "status": "moved", "x": truth[key][0], "y": truth[key][1]}
            for key in keys
            if key in checked
        ]
        body = {"revision": case["revision"], "landmarks": moved, "sign": True}
        project.call("PUT", f"/cases/{case['id']}/review", json=body)
    return len(flags), len(drawn)
