"""A warning that may be looked at after every case, and is false with a chance of at most `alpha`, ever.

Values x lie between 0 and 1, and while all is well their mean is at most m, whatever came before. A gambler
who multiplies their wealth by 1 + stake (x - m) / m at each value then expects no gain, and by Ville's
inequality ever reaches 1 / alpha times their capital with a chance of at most alpha. A change may come at
any time and be of any size, so the capital of 1 is shared among gamblers who join at every value, with
several stakes. Values are only assumed to be bounded: the points of one image may err together as they like.
"""

from typing import Self

from trigpoint_ml.records import Record

_STAKES = (0.1, 0.2, 0.4, 0.8)
_HALF_SPENT_AFTER = 200


class Evidence(Record):
    """That the mean of a stream has risen above its bound."""

    count: int = 0
    wealth: tuple[float, ...] = (0.0,) * len(_STAKES)
    """For each stake, of all the gamblers who have joined."""
    run: int = 0
    """For how many of the latest values the mean has stayed above the bound, which dates the change."""
    mean_of_run: float = 0

    def after(self, value: float, bound: float) -> Self:
        joining = _unspent(self.count) - _unspent(self.count + 1)
        wealth = (
            (before + joining) * (1 + stake * (value - bound) / bound)
            for before, stake in zip(self.wealth, _STAKES, strict=True)
        )
        mean = (self.run * self.mean_of_run + value) / (self.run + 1)
        run = self.run + 1 if mean > bound else 0
        return type(self)(count=self.count + 1, wealth=tuple(wealth), run=run, mean_of_run=mean)

    def is_convincing(self, alpha: float) -> bool:
        return sum(self.wealth) / len(_STAKES) + _unspent(self.count) >= 1 / alpha


def _unspent(count: int) -> float:
    return _HALF_SPENT_AFTER / (_HALF_SPENT_AFTER + count)
