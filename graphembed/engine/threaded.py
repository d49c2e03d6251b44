"""Training on the threads of one process."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel import train_block
from graphembed.engine.plan import Plan
from graphembed.engine.state import Scratch, Tables


def run_block(job: Job, tables: Tables, number: int, plan: Plan, turn: int, shard: int) -> np.ndarray:
    """What the owner of an input shard does in one turn of a chunk. Returns each term's (loss, weight)."""
    scratch = Scratch.make(job.rule, job.window, len(plan.spans.rows), tables.inputs.shape[1])
    context_shard, losses = (shard + turn) % job.shards, np.zeros((1 + len(job.terms), 2))
    train_block(tables, plan, job.rule, scratch, shard, context_shard, job.rate(number), job.seed + number, losses)
    return losses


class Threads:
    """With a shard for each worker, no row has two owners. With one shard, workers share rows without locks.

    Each worker keeps its thread, so that its input shard stays in one core's cache.
    """

    def __init__(self, job: Job, tables: Tables, workers: list[ThreadPoolExecutor]) -> None:
        self.job, self._tables, self._workers, self.wave = job, tables, workers, len(workers)

    def run(self, numbers: range) -> list[np.ndarray]:
        """Train a wave of chunks, and return the losses of each."""
        job = self.job
        if job.shards == 1:
            return self._one_each(lambda number: run_block(job, self._tables, number, job.plan(number), 0, 0), numbers)
        losses = []
        for number, plan in zip(numbers, self._one_each(job.plan, numbers), strict=True):
            block = partial(run_block, job, self._tables, number, plan)
            # Each chunk starts on the context shards that the one before ended on, which are still in cache.
            turns = range(-number, job.shards - number)
            losses.append(np.sum([self._one_each(partial(block, turn), range(job.shards)) for turn in turns], (0, 1)))
        return losses

    def tables(self) -> Tables:
        return self._tables

    def _one_each(self, function: Callable[[int], Any], items: Iterable[int]) -> list[Any]:
        futures = [worker.submit(function, item) for worker, item in zip(self._workers, items, strict=False)]
        return [future.result() for future in futures]


@contextmanager
def threads(job: Job, tables: Tables, workers: int) -> Iterator[Threads]:
    with ExitStack() as stack:
        yield Threads(job, tables, [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(workers)])
