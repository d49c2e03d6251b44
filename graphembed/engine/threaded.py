"""Training on the threads of one process."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel import Scratch, Tables, train_block
from graphembed.engine.meetings import Slots
from graphembed.engine.plan import Plan
from graphembed.engine.rows import TILE
from graphembed.engine.tables import aligned_zeros, new_tables


def run_block(job: Job, tables: Tables, number: int, plan: Plan, turn: int, shard: int) -> np.ndarray:
    """What the owner of an input shard does in one turn of a chunk. Returns each term's (loss, weight)."""
    window = TILE * (2 * job.window + 1)
    # Scratch space is untouched, and so free, beyond the slots that a tile really fills.
    slots = Slots.make(window + job.rule.met + len(plan.spans.rows))
    tile, change, means = aligned_zeros(3 * TILE, tables.inputs.shape[1]).reshape(3, TILE, -1)
    scratch = Scratch(slots, Slots.make(window), tile, change, means, np.zeros(len(job.terms), np.int64))
    losses = np.zeros((1 + len(job.terms), 2))
    train_block(
        tables, plan, job.rule, scratch, shard, (shard + turn) % job.shards, job.rate(number), job.seed + number, losses
    )
    return losses


class Threads:
    """With a shard for each worker, no row has two owners. With one shard, workers share rows without locks."""

    def __init__(self, job: Job, tables: Tables, workers: int, pool: ThreadPoolExecutor) -> None:
        self.job, self._tables, self.wave, self._pool = job, tables, workers, pool

    def run(self, numbers: range) -> list[np.ndarray]:
        """Train a wave of chunks, and return the losses of each."""
        job, pool = self.job, self._pool
        if job.shards == 1:
            return list(pool.map(lambda number: run_block(job, self._tables, number, job.plan(number), 0, 0), numbers))
        losses = []
        for number, plan in zip(numbers, list(pool.map(job.plan, numbers)), strict=True):
            block = partial(run_block, job, self._tables, number, plan)
            turns = range(number, number + job.shards)
            losses.append(sum(sum(pool.map(partial(block, turn), range(job.shards))) for turn in turns))
        return losses

    def tables(self) -> Tables:
        return self._tables


@contextmanager
def threads(job: Job, tables: Tables | None, workers: int) -> Iterator[Threads]:
    tables = tables or new_tables(job, np.arange(len(job.frequencies)))
    with ThreadPoolExecutor(workers) as pool:
        yield Threads(job, tables, workers, pool)
