"""Training on the threads of one process."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.block import train_block
from graphembed.engine.kernel.modes import Mode
from graphembed.engine.kernel.panel import Panel
from graphembed.engine.kernel.plan import Plan
from graphembed.engine.kernel.sampled_softmax import train_sphere_block
from graphembed.engine.kernel.state import Scratch, Tables

LARGER_THAN_A_PLAN = 1 << 24  # bytes


class Blocks(NamedTuple):
    """A chunk's blocks for these turns and input shards, to be trained at this rate."""

    rate: float
    turns: list[int]
    shards: range


def keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed. Without a large one, each plan would fault its pages in anew."""
    np.empty(LARGER_THAN_A_PLAN, np.uint8)


def run_block(job: Job, tables: Tables, number: int, plan: Plan, rate: float, turn: int, shard: int) -> np.ndarray:
    """What the owner of an input shard does in one turn of a chunk. Returns each term's (loss, weight)."""
    context_shard, losses = job.schedule.partner(shard, turn), np.zeros((1 + len(job.terms), 2))
    scratch = Scratch.make(job.loss, job.window, len(plan.spans.rows), width := tables.inputs.shape[1])
    block = shard, context_shard, rate, job.seed + number, losses
    if job.loss.mode == Mode.SAMPLED_SOFTMAX:
        train_sphere_block(tables, plan, job.loss, scratch, Panel.make(job.loss.sampled, width), *block)
    else:
        train_block(tables, plan, job.loss, scratch, *block)
    return losses


class Workers(ExitStack):
    """Workers that are `owners` have shards of their own. Others take whole chunks, and share rows without locks.

    Each worker keeps its thread, so that its input shard stays in one core's cache.
    """

    def __init__(self, job: Job, tables: Tables, count: int, owners: bool) -> None:
        super().__init__()
        self.job, self._tables, self._owners = job, tables, owners
        self.count, self._threads = count, [self.enter_context(ThreadPoolExecutor(1)) for _ in range(count)]
        keep_freed_memory()

    def map(self, function: Callable[[int], Any], items: Iterable[int]) -> list[Any]:
        if self.count == 1:
            return list(map(function, items))
        futures = [thread.submit(function, item) for thread, item in zip(cycle(self._threads), items)]
        return [future.result() for future in futures]

    def train(
        self, numbers: Sequence[int], plan_of: Callable[[int], Plan], blocks_of: Callable[[int], Blocks]
    ) -> list[np.ndarray]:
        """Train some blocks of each of these chunks, and return each chunk's losses."""

        def chunk(number: int, plan: Plan, shard_map: Callable[[Any, range], Iterable[Any]]) -> np.ndarray:
            rate, turns, shards = blocks_of(number)
            block = partial(run_block, self.job, self._tables, number, plan, rate)
            return np.sum([list(shard_map(partial(block, turn), shards)) for turn in turns], (0, 1))

        if not self._owners:
            return self.map(lambda number: chunk(number, plan_of(number), map), numbers)
        return [chunk(number, plan, self.map) for number, plan in zip(numbers, self.map(plan_of, numbers), strict=True)]


class Threads(Workers):
    """A whole run in one process."""

    def __init__(self, job: Job, tables: Tables) -> None:
        super().__init__(job, tables, max(job.schedule.owners, job.schedule.sharers), job.schedule.owners > 1)

    def wave_from(self, done: int) -> range:
        return range(done, min(done + self.count, self.job.chunks))

    def run(self, numbers: range) -> list[np.ndarray]:
        job = self.job
        return self.train(
            numbers, job.plan, lambda number: Blocks(job.rate(number), job.schedule.turns_of(number), range(job.shards))
        )

    def tables(self) -> Tables:
        return self._tables
