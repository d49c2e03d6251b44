"""What a query returns. The command line reads this before it loads NumPy."""

from typing import Any

Ranking = list[tuple[Any, float]]  # (key, score), best first
NEIGHBOURS = 10
