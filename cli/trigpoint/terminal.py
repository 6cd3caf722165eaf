"""Results go to standard output; progress and warnings to standard error."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from trigpoint_ml.progress import Progress

# Names from users' files must not be read as markup.
_errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_results = Console(markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    _errors.print(message)


def warn(message: str) -> None:
    _errors.print(f"Warning: {message}", style="yellow")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows a bar on a terminal. In a file, it writes a line for each stage and each tenth."""
    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=_errors, transient=True, disable=not _errors.is_terminal) as bar:
        task = bar.add_task("", total=1)
        last_line: tuple[str, int] | None = None

        def advance(done: float, stage: str) -> None:
            nonlocal last_line
            bar.update(task, completed=done, description=stage)
            if bar.disable and last_line != (last_line := (stage, int(done * 10))):
                say(f"{done:4.0%}  {stage}")

        yield Progress(advance, warn)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    others = (Column(name, justify="right") for name in columns[1:])
    table = Table(Column(columns[0], overflow="fold"), *others, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    _results.print(table)


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
