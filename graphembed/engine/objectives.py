"""The main term of a loss: it pulls a centre to its window's contexts, and says what pushes back."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from graphembed.engine.kernel.modes import Mode
from graphembed.options.training import NEGATIVES, NOISE_EXPONENT, SOFTMAX_NEGATIVES, TEMPERATURE
from walks.support.errors import InputError, check_count, check_number

MAX_SOFTMAX_ROWS = 20_000


@dataclass(frozen=True)
class Objective:
    """Negatives are k draws in proportion to count^exponent."""

    name: ClassVar[str]
    mode: ClassVar[Mode]
    learning_rate: ClassVar[float]
    has_biases: ClassVar[bool] = False  # a learnt one for each row, from which log(k Q) is taken
    k: int = NEGATIVES
    _: KW_ONLY
    exponent: float = NOISE_EXPONENT
    weight: float = 1.0

    def __post_init__(self) -> None:
        check_count("k", self.k, 1, 4096)
        check_number("exponent", self.exponent, -2, 2)
        check_number("weight", self.weight, 0, 1e6)

    def sampled_negatives(self, contexts: float, rows: int) -> int:
        """How many of a table's rows are scored as the negatives of a centre with this many contexts.

        Usually a few share the weight of the nominal number, which is k for each context.
        """
        return max(4, round(1.35 * math.sqrt(contexts * self.k)))


@dataclass(frozen=True)
class Negatives(Objective):
    """Negative sampling: a logistic loss towards each context, and away from k draws for each."""

    name = "negative"
    mode = Mode.LOGISTIC
    learning_rate = 0.012


@dataclass(frozen=True)
class NCE(Objective):
    """Noise-contrastive estimation: scores get a learnt bias and lose log(k Q), and so become log probabilities."""

    name = "nce"
    has_biases = True
    mode = Mode.LOGISTIC
    learning_rate = 0.012


@dataclass(frozen=True)
class Softmax(Objective):
    """The exact softmax over every row, for at most MAX_SOFTMAX_ROWS. It draws nothing."""

    name = "softmax"
    mode = Mode.FULL_SOFTMAX
    learning_rate = 0.025

    def sampled_negatives(self, contexts: float, rows: int) -> int:
        if rows > MAX_SOFTMAX_ROWS:
            raise InputError(f'the full softmax takes at most {MAX_SOFTMAX_ROWS:,} keys, not {rows:,}: pass loss="nce"')
        return rows


@dataclass(frozen=True)
class SampledSoftmax(Objective):
    """A softmax over cosines divided by a temperature: each context against the same k draws."""

    name = "sampled-softmax"
    mode = Mode.SAMPLED_SOFTMAX
    learning_rate = 0.02
    k: int = SOFTMAX_NEGATIVES
    _: KW_ONLY
    temperature: float = TEMPERATURE

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("temperature", self.temperature, 0.01, 100)

    def sampled_negatives(self, contexts: float, rows: int) -> int:
        return self.k


OBJECTIVES: dict[str, type[Objective]] = {each.name: each for each in (Negatives, NCE, Softmax, SampledSoftmax)}
