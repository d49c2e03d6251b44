"""The defaults of each use that `--help` shows. They stand apart from the recipes, which load Numba."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from walks.support.errors import check_count, check_number

# Where a recipe departs from `Settings`.
WORDS: dict[str, Any] = {"window_size": 7, "rate_exponent": 0.5}
ITEMS: dict[str, Any] = {"loss": "sampled-softmax", "epochs": 40, "rate_exponent": 0.5}
SESSIONS: dict[str, Any] = {"dimensions": 32, "window_size": 5, "sample": 0}
MIN_COUNT = 5
GAP = 30.0  # minutes


class Epochs(NamedTuple):
    """As many as go over about this many tokens, within bounds."""

    tokens: float
    fewest: int
    most: int

    def over(self, tokens: int) -> int:
        return min(max(int(self.tokens / tokens), self.fewest), self.most)

    def __str__(self) -> str:
        return f"{self.fewest} to {self.most}, fewer for more data"


WORD_EPOCHS, SESSION_EPOCHS = Epochs(1.2e8, 3, 20), Epochs(5e6, 10, 50)


@dataclass(frozen=True, kw_only=True)
class SessionOptions:
    """A weight of 0 turns its term off."""

    oversample: int = 5
    booked_weight: float = 1.0
    region_weight: float = 1.0
    impression_weight: float = 1.0

    def __post_init__(self) -> None:
        check_count("oversample", self.oversample, 1, 100)
        for name in ("booked_weight", "region_weight", "impression_weight"):
            check_number(name, getattr(self, name), 0, 1000)
