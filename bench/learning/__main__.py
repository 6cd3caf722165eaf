"""Three projects start from one release, and each round trains each of them for the same number of steps.

`risk` has its flags reviewed, `random` as many points drawn at random, and `steps` gets no new labels, so
that it shows what the further steps alone are worth. The service never sees the held-out fold.
"""

import random
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer

from bench.cephalograms import Benchmark, examples_of, prepare_benchmark
from bench.learning.project import Project
from bench.learning.results import ARMS, Round, plot_results, print_results
from bench.learning.reviewer import review
from harness.service import Service
from trigpoint_ml.files.tables import write_table
from trigpoint_ml.geometry import distances
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.labels.formats.csv import COLUMNS
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.pipeline.archive import unpack_model
from trigpoint_ml.pipeline.model import load_model

FIRST_IMAGES = 30
# A plan never takes fewer steps than 300 for want of images, so every training is equally long.
SETTINGS = {
    "localiser": {"members": 1, "steps": 300, "input_size": 256},
    "fine": {"members": 1, "steps": 300},
    "refiner": {"name": "none"},
}
# A case cannot be signed with a flag unchecked, so the random arm's model flags next to nothing.
BUDGETS = {"risk": 0.2, "random": 1e-6, "steps": 0.2}


def study(
    fold: int = 1,
    rounds: int = 3,
    seed: int = 0,
    control: bool = True,
    out: Path = Path("bench/out/learning"),
) -> None:
    """Run it again to go on after a stop. Leaves a plot in OUT. CONTROL is the arm with no new labels."""
    arms = [arm for arm in ARMS if control or arm != "steps"]
    out = (out / f"fold-{fold}-seed-{seed}-rounds-{rounds}").resolve()
    out.mkdir(parents=True, exist_ok=True)
    benchmark = prepare_benchmark(fold, out)
    files = {(arm, number): out / f"{arm}-{number}.json" for arm in arms for number in range(rounds + 1)}
    if not all(path.exists() for path in files.values()):
        with Service(out / "home") as service:
            _run(service, benchmark, files, rounds, seed)
    results = {arm: [Round.read(files[arm, number]) for number in range(rounds + 1)] for arm in arms}
    print_results(results)
    plot_results(results, out / "learning.png")


def _run(
    service: Service, benchmark: Benchmark, files: dict[tuple[str, int], Path], rounds: int, seed: int
) -> None:
    labels = read_labels(benchmark.training_labels, None)
    truth = {(each.image, each.landmark): each.point for each in labels if each.point}
    names = sorted({image for image, _ in truth})
    random.Random(seed).shuffle(names)
    first_labels = service.home.with_name("first.csv")
    write_table(
        first_labels, COLUMNS, ([*key, *truth[key]] for key in truth if key[0] in names[:FIRST_IMAGES])
    )
    batches = np.array_split(names[FIRST_IMAGES:], rounds)
    held_out = cache(partial(examples_of, benchmark.test_labels, benchmark))

    api = service.start().client(_token(service))
    for (arm, number), path in files.items():
        if path.exists():
            continue
        project, flags, drawn = Project(api, arm), 0, 0
        if number == 0:
            _set_up(
                service, project, [benchmark.images / name for name in names[:FIRST_IMAGES]], first_labels
            )
        elif arm != "steps":
            cases = project.receive([benchmark.images / name for name in batches[number - 1]])
            wanted = Round.read(files["risk", number]).reviewed if arm == "random" else 0
            flags, drawn = review(project, cases, truth, wanted, seed + number)

        if number == 0 and arm != "risk":
            shared = files["risk", 0]
            project.release(
                1, "releases", files={"file": ("first.zip", shared.with_suffix(".zip").read_bytes())}
            )
            Round.read(shared).write(path)
            continue
        settings = SETTINGS | {"seed": 100 * seed + number}
        release = project.release(
            number + 1, "trainings", json={"settings": settings, "from_active": number > 0}
        )
        project.download(release, path.with_suffix(".zip"))
        result = Round(flags=flags, drawn=drawn, errors=_errors(path.with_suffix(".zip"), held_out()))
        result.write(path)
        print(
            f"{arm}, round {number}: {result.reviewed} points reviewed, {np.mean(result.errors):.3f} mm",
            flush=True,
        )


def _token(service: Service) -> str:
    kept = service.home / "token"
    if not kept.exists():
        kept.write_text(service.token("admin"))
    return str(kept.read_text())


def _set_up(service: Service, project: Project, images: Sequence[Path], labels: Path) -> None:
    if project.slug not in {each["slug"] for each in project.listed("/projects")}:
        service.run("project", "add", project.slug, "--protocol", "ceph19")
    project.call("PUT", "flag-policy", json={"share": BUDGETS[project.slug], "doubtful_classes": False})
    project.call("PUT", "blind-share", json={"share": 0})
    project.receive(images)
    project.call("POST", "labels", files={"file": (labels.name, labels.read_bytes())})


def _errors(archive: Path, examples: Sequence[Example]) -> list[float]:
    """Each image's mean, in mm."""
    with TemporaryDirectory() as folder:
        unpack_model(archive, archive.name, Path(folder))
        model = load_model(Path(folder), torch.device("cpu"))
    found = ([(each.x, each.y) for each in model.predict(one.read(), one.spacing)] for one in examples)
    return [
        float(distances(np.array(points), example.points, example.spacing).mean())
        for points, example in zip(found, examples, strict=True)
    ]


if __name__ == "__main__":
    typer.run(study)
