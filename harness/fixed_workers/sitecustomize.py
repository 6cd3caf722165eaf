"""Python runs this first in each process of a `Service`, so that its workers load fixed models."""

import sys
from pathlib import Path


class Teacher:
    """Finds no module, and only waits for one. Loaded earlier, torch would delay the worker's pulse."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "trigpoint_worker.consumer":
            sys.path.append(str(Path(__file__).parents[2]))
            from harness.fixed_model import teach_the_worker

            teach_the_worker()


if "trigpoint_worker" in sys.orig_argv and sys.orig_argv[-1] in ("predict", "train"):
    sys.meta_path.insert(0, Teacher)
