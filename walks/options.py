"""The options of a random walk, checked without loading Numba."""

from collections.abc import Sequence
from dataclasses import dataclass

from walks.support.errors import InputError, check_count, check_number

MAX_WALK_LENGTH = 100_000
MAX_WALKS = 100_000


@dataclass(frozen=True, kw_only=True)
class WalkOptions:
    p: float = 1.0
    q: float = 1.0
    walk_length: int = 80
    num_walks: int = 10
    extend: bool = False
    metapath: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_number("p", self.p, 1e-12, 1e12)
        check_number("q", self.q, 1e-12, 1e12)
        check_count("walk_length", self.walk_length, 1, MAX_WALK_LENGTH)
        check_count("num_walks", self.num_walks, 1, MAX_WALKS)
        if self.metapath is not None:
            if isinstance(self.metapath, str) or len(self.metapath) < 2 or self.metapath[0] != self.metapath[-1]:
                raise InputError("a metapath lists kinds and ends as it starts, such as ['user', 'item', 'user']")
            if self.p != 1 or self.q != 1 or self.extend:
                raise InputError("a metapath is a step rule of its own: leave out p, q and extend")
