"""Training on the threads of one process."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.block import train_block
from graphembed.engine.kernel.plan import Plan
from graphembed.engine.kernel.state import Scratch, Tables

LARGER_THAN_A_PLAN = 1 << 24  # bytes


def keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed. Without a large one, each plan would fault its pages in anew."""
    np.empty(LARGER_THAN_A_PLAN, np.uint8)


def run_block(job: Job, tables: Tables, number: int, plan: Plan, rate: float, turn: int, shard: int) -> np.ndarray:
    """What the owner of an input shard does in one turn of a chunk. Returns each term's (loss, weight)."""
    context_shard, losses = job.schedule.partner(shard, turn), np.zeros((1 + len(job.terms), 2))
    scratch = Scratch.make(job.rule, job.window, len(plan.spans.rows), tables.inputs.shape[1])
    train_block(tables, plan, job.rule, scratch, shard, context_shard, rate, job.seed + number, losses)
    return losses


class Threads:
    """Workers that are `owners` have a shard each. Others take whole chunks, and share rows without locks.

    Each worker keeps its thread, so that its input shard stays in one core's cache.
    """

    def __init__(self, job: Job, tables: Tables, workers: list[ThreadPoolExecutor], owners: bool) -> None:
        self.job, self._tables, self._workers, self._owners = job, tables, workers, owners

    def wave_from(self, done: int) -> range:
        return range(done, min(done + len(self._workers), self.job.chunks))

    def run(self, numbers: range) -> list[np.ndarray]:
        """Train a wave of chunks, and return the losses of each."""
        if not self._owners:
            return self._one_each(lambda number: self._chunk(number, self.job.plan(number), map), numbers)
        plans = self._one_each(self.job.plan, numbers)
        return [self._chunk(number, plan, self._one_each) for number, plan in zip(numbers, plans, strict=True)]

    def tables(self) -> Tables:
        return self._tables

    def _chunk(self, number: int, plan: Plan, shard_map: Callable[[Any, range], Iterable[Any]]) -> np.ndarray:
        block = partial(run_block, self.job, self._tables, number, plan, self.job.rate(number))
        turns, shards = self.job.schedule.turns_of(number), range(self.job.shards)
        return np.sum([list(shard_map(partial(block, turn), shards)) for turn in turns], (0, 1))

    def _one_each(self, function: Callable[[int], Any], items: Iterable[int]) -> list[Any]:
        futures = [worker.submit(function, item) for worker, item in zip(self._workers, items, strict=False)]
        return [future.result() for future in futures]


@contextmanager
def threads(job: Job, tables: Tables, workers: int, owners: bool) -> Iterator[Threads]:
    keep_freed_memory()
    with ExitStack() as stack:
        yield Threads(job, tables, [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(workers)], owners)
