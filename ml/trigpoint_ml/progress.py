"""Progress reports from long work to its caller."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    advance: Callable[[float, str], None] = lambda done, stage: None
    """Receives the share of the whole work that is done, and the name of the current stage."""
    warn: Callable[[str], None] = lambda message: None
    plot: Callable[[str, int, float], None] = lambda stage, step, loss: None
    """Receives a point of a stage's loss curve: the steps done, and the mean loss since the last point."""
    start: float = 0.0
    span: float = 1.0

    def split(self, *weights: float) -> list["Progress"]:
        """Divide this work into consecutive parts, in proportion to `weights`."""
        unit = self.span / (sum(weights) or 1)
        return [
            replace(self, start=self.start + unit * sum(weights[:index]), span=unit * weight)
            for index, weight in enumerate(weights)
        ]

    def report(self, done: float, stage: str) -> None:
        """`done` is the share of this part that is done."""
        self.advance(self.start + self.span * done, stage)

    def over(self, items: Sequence[T], stage: str) -> Iterator[T]:
        for done, item in enumerate(items):
            self.report(done / len(items), stage)
            yield item
        self.report(1, stage)
