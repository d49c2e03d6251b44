"""Who trains which pairs: the workers, the shards, and the turns that a chunk takes.

Rows are split into shards. In turn t, input shard a meets context shard a + t, so no row has two owners. A chunk that
takes every turn trains every pair.
"""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from graphembed.engine.kernel.modes import Mode
from graphembed.engine.loss import resolve_loss
from graphembed.options.training import MAX_WORKERS, Settings
from walks.corpus import Corpus
from walks.support.threads import available_cores

# Unless told how many, a run takes no more workers than have this much to do.
TOKENS_FOR_A_WORKER = 200_000
# A centre is visited once in each turn, so beyond this many shards an unseeded run shares rows instead.
MOST_UNSEEDED_SHARDS = 4
# Threads that share tables larger than this seldom want the same row, and are faster so.
LARGEST_UNSEEDED_SHARDED_FLOATS = 8_000_000
# Walks that cross each edge more often than this repeat their pairs, and a sample of them classifies nodes as well.
ENOUGH_CROSSINGS = 20
SMALLEST_PAIR_SHARE = 0.25
# A run also keeps the pairs of this many tokens for each key, and in all.
ENOUGH_FOR_A_KEY, ENOUGH_TOKENS = 100, 1_000_000


class Schedule(NamedTuple):
    shards: int = 1
    turns: int = 1  # that each chunk takes
    groups: int = 1  # of shards that move as one, between the actors of a cluster

    @classmethod
    def of(cls, owners: int, pair_share: float, groups: int = 1) -> "Schedule":
        """A shard for each owner. Pairs are sampled by leaving turns out, for which a lone owner needs two shards."""
        shards = 2 if owners == 1 and pair_share <= 0.5 else owners
        return cls(shards, math.ceil(shards * pair_share), groups)

    @property
    def pair_share(self) -> float:
        return self.turns / self.shards

    @property
    def group_size(self) -> int:
        return self.shards // self.groups

    def partner(self, shard: int, turn: int) -> int:
        """The context shard that an input shard meets. Groups go round slowly, and the shards inside them fast."""
        size = self.group_size
        return (shard // size + turn // size) % self.groups * size + (shard + turn) % size

    def turns_of(self, chunk: int) -> list[int]:
        """Each round of chunks takes every turn equally often. A cluster's wave counts as one chunk."""
        if self.turns == self.shards:
            first = -chunk  # where the chunk before ended, on rows that are still in cache
        else:
            # A node's walks are evenly spaced in the run, so a fixed rotation could give them all the same turns.
            first = chunk * self.turns + Random(chunk // self.shards).randrange(self.shards)
        return [turn % self.shards for turn in range(first, first + self.turns)]


def can_shard(settings: Settings) -> bool:
    """CBOW and the full softmax touch rows of every shard at once."""
    return not settings.cbow and resolve_loss(settings)[0].mode != Mode.FULL_SOFTMAX


def workers_for(settings: Settings, tokens: float = np.inf) -> int:
    return settings.workers or int(max(1, min(available_cores(), MAX_WORKERS, tokens / TOKENS_FOR_A_WORKER)))


def least_pair_share(corpus: Corpus, settings: Settings, tokens: float) -> float:
    if not can_shard(settings):
        return 1.0
    enough = max(ENOUGH_CROSSINGS * corpus.distinct_steps, ENOUGH_FOR_A_KEY * len(corpus.keys), ENOUGH_TOKENS)
    return settings.pair_share or float(np.clip(enough / tokens, SMALLEST_PAIR_SHARE, 1))


def owners_among_threads(settings: Settings, workers: int, rows: int) -> int:
    """Every worker owns its rows, or else they share all rows without locks."""
    crowded = workers <= MOST_UNSEEDED_SHARDS and rows * settings.dimensions <= LARGEST_UNSEEDED_SHARDED_FLOATS
    return workers if can_shard(settings) and (settings.seed is not None or crowded) else 1


def owners_among_actors(settings: Settings, layout: list[int]) -> int:
    """Every core owns its rows, or else the threads of an actor share theirs. `layout` has each actor's cores."""
    apart = settings.seed is not None or (sum(layout) <= MOST_UNSEEDED_SHARDS and layout[0] == layout[-1])
    return len(layout) * (min(layout[-1], MAX_WORKERS // len(layout)) if apart else 1)
