"""The main term of a loss: it pulls a centre to its window's contexts, and says what pushes back."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from walks.support.errors import check_count, check_number

MAX_SOFTMAX_ROWS = 20_000


@dataclass(frozen=True)
class Negatives:
    """Negative sampling: for each context, away from k draws in proportion to count^exponent."""

    name: ClassVar[str] = "negative"
    learning_rate: ClassVar[float] = 0.012
    k: int = 5
    _: KW_ONLY
    exponent: float = 0.75
    weight: float = 1.0

    def __post_init__(self) -> None:
        check_count("k", self.k, 1, 4096)
        check_number("exponent", self.exponent, -2, 2)
        check_number("weight", self.weight, 0, 1e6)

    def met(self, contexts: float) -> int:
        """How many negatives a centre with this many contexts meets. They share the weight of all that it owes."""
        return max(4, round(1.35 * math.sqrt(contexts * self.k)))


@dataclass(frozen=True)
class NCE(Negatives):
    """Noise-contrastive estimation: scores get a learnt bias and lose log(k Q), and so become log probabilities."""

    name: ClassVar[str] = "nce"


@dataclass(frozen=True)
class Softmax(Negatives):
    """The exact softmax over every row, for at most MAX_SOFTMAX_ROWS."""

    name: ClassVar[str] = "softmax"
    learning_rate: ClassVar[float] = 0.025


@dataclass(frozen=True)
class SampledSoftmax(Negatives):
    """A softmax over cosines divided by a temperature: each context against the same k draws."""

    name: ClassVar[str] = "sampled-softmax"
    learning_rate: ClassVar[float] = 0.02
    k: int = 256
    _: KW_ONLY
    temperature: float = 0.19

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("temperature", self.temperature, 0.01, 100)

    def met(self, contexts: float) -> int:
        return self.k


OBJECTIVES = {objective.name: objective for objective in (Negatives, NCE, Softmax, SampledSoftmax)}
