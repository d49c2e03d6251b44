"""Training on the threads of one process."""

from __future__ import annotations  # `Lock` is a class only from Python 3.13 on

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.block import train_block
from graphembed.engine.kernel.modes import Mode
from graphembed.engine.kernel.panel import Panel
from graphembed.engine.kernel.plan import Plan
from graphembed.engine.kernel.sampled_softmax import train_sphere_block
from graphembed.engine.kernel.state import Scratch, Tables
from graphembed.support.allocator import keep_freed_memory


class Task(NamedTuple):
    """Some turns of chunk `number`, to be trained at this rate."""

    number: int
    plan: Plan
    rate: float
    turns: list[int]


class Block(NamedTuple):
    """What the owner of an input shard does in one turn of a task."""

    task: int
    turn: int
    shard: int
    wait_for: Lock | None  # held until the block before is done with the context shard
    done: Lock


class Trainer:
    """One thread's scratch space for some tasks. It is made once for all their blocks, as making it holds the GIL."""

    def __init__(self, job: Job, tables: Tables, tasks: Sequence[Task]) -> None:
        self.job = job
        self.tables = tables
        self.tasks = tasks
        self.losses = np.zeros((len(tasks), 1 + len(job.terms), 2))  # (task, term, loss or weight)
        width = tables.inputs.shape[1]
        self.scratch = Scratch.make(job.loss, job.window, max(len(task.plan.spans.rows) for task in tasks), width)
        self.panel = Panel.make(job.loss.sampled, width) if job.loss.mode == Mode.SAMPLED_SOFTMAX else None

    def train(self, task: int, turn: int, shard: int) -> None:
        """Train one input shard against its context shard in a turn, and add to the task's losses."""
        job = self.job
        number, plan, rate, _ = self.tasks[task]
        block = shard, job.schedule.partner(shard, turn), rate, job.seed + number, self.losses[task]
        if self.panel is None:
            train_block(self.tables, plan, job.loss, self.scratch, *block)
        else:
            train_sphere_block(self.tables, plan, job.loss, self.scratch, self.panel, *block)


class Workers(ExitStack):
    """Workers that are `owners` have shards of their own. Others take whole chunks, and share rows without locks.

    Each worker keeps its thread, so that its input shard stays in one core's cache.
    """

    def __init__(self, job: Job, tables: Tables, count: int, owners: bool) -> None:
        super().__init__()
        self.job = job
        self.count = count
        self._tables = tables
        self._owners = owners
        self._threads = [self.enter_context(ThreadPoolExecutor(1)) for _ in range(count)]
        keep_freed_memory()

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        if self.count == 1:
            return list(map(function, items))
        futures = [thread.submit(function, item) for thread, item in zip(cycle(self._threads), items)]
        return [future.result() for future in futures]

    def train(self, numbers: Iterable[int], task_of: Callable[[int], Task], shards: range) -> list[np.ndarray]:
        """Train these input shards in each chunk's task. Returns each chunk's losses: (term, loss or weight)."""
        if not self._owners:
            return self.map(lambda number: self._train_alone(task_of(number), shards), numbers)
        tasks = self.map(task_of, numbers)
        losses = self.map(lambda blocks: self._train_in_turn(tasks, blocks), self._deal_blocks(tasks, shards))
        return list(np.sum(losses, axis=0))

    def _train_alone(self, task: Task, shards: range) -> np.ndarray:
        trainer = Trainer(self.job, self._tables, [task])
        for turn in task.turns:
            for shard in shards:
                trainer.train(0, turn, shard)
        return trainer.losses.sum(axis=0)

    def _deal_blocks(self, tasks: list[Task], shards: range) -> list[list[Block]]:
        """Each thread's blocks, in order. One waits only for its own context shard, and not for the whole turn."""
        dealt: list[list[Block]] = [[] for _ in range(min(self.count, len(shards)))]
        last_use: dict[int, Lock] = {}
        for index, task in enumerate(tasks):
            for turn in task.turns:
                for shard, blocks in zip(shards, cycle(dealt)):
                    context_shard = self.job.schedule.partner(shard, turn)
                    done = Lock()
                    done.acquire()
                    blocks.append(Block(index, turn, shard, last_use.get(context_shard), done))
                    last_use[context_shard] = done
        return dealt

    def _train_in_turn(self, tasks: list[Task], blocks: list[Block]) -> np.ndarray:
        finished = 0
        try:
            trainer = Trainer(self.job, self._tables, tasks)
            for block in blocks:
                if block.wait_for is not None:
                    block.wait_for.acquire()
                trainer.train(block.task, block.turn, block.shard)
                block.done.release()
                finished += 1
        finally:
            for block in blocks[finished:]:  # after an error, the other threads must not wait for ever
                block.done.release()
        return trainer.losses


class Threads(Workers):
    """A whole run in one process."""

    def __init__(self, job: Job, tables: Tables) -> None:
        super().__init__(job, tables, job.schedule.threads, job.schedule.owners > 1)

    def wave_from(self, done: int) -> range:
        return range(done, min(done + self.count, self.job.chunks))

    def run(self, numbers: range) -> list[np.ndarray]:
        return self.train(numbers, self._task, range(self.job.shards))

    def tables(self) -> Tables:
        return self._tables

    def _task(self, number: int) -> Task:
        return Task(number, self.job.plan(number), self.job.rate(number), self.job.schedule.turns_of(number))
