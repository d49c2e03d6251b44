"""One actor of a cluster: it owns some input shards, and holds as many context shards for a turn at a time."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from graphembed.engine.cluster.parcels import Parcel
from graphembed.engine.cluster.shares import shards_read, share_of
from graphembed.engine.job import Job
from graphembed.engine.kernel.plan import Plan
from graphembed.engine.tables import new_tables
from graphembed.engine.threaded import keep_freed_memory, run_block


def group_rows(job: Job) -> list[np.ndarray]:
    """The rows of each actor's group of shards, ascending."""
    group_of = job.shard_of // job.schedule.group_size
    return [np.flatnonzero(group_of == group).astype(np.int32) for group in range(job.schedule.groups)]


class Actor:
    """Each actor has a group of shards. It holds the contexts of one group at a time."""

    def start(self, shared: Parcel, number: int, cores: int) -> None:
        self.job, self.local_rows, rows = shared.open()
        self.number, self.cores, self.pool = number, cores, ThreadPoolExecutor(cores)
        self.job.paired = self.job.paired.copy()
        # Every group is padded to one length, so that contexts can be swapped in place.
        self.tables = new_tables(self.job, np.pad(rows[number], (0, max(map(len, rows)) - len(rows[number]))))
        self.plans: dict[int, Plan] = {}
        keep_freed_memory()

    def read(self, names: tuple[str, ...], piece: slice) -> list[np.ndarray]:
        return [getattr(self.tables, name)[piece] for name in names]

    def write(self, names: tuple[str, ...], piece: slice, parts: list[np.ndarray]) -> None:
        for name, part in zip(names, parts, strict=True):
            getattr(self.tables, name)[piece][: len(part)] = part

    def paired(self) -> np.ndarray:
        return np.packbits(self.job.paired)

    def plan(self, numbers: range, turns: list[int]) -> None:
        """Every actor makes all of a wave's chunks, which costs less than sending their shares would."""
        own, met = shards_read(self.job.schedule, self.number, turns)

        def share(number: int) -> Plan:
            return share_of(self.job.plan(number), own, met, self.local_rows)

        self.plans.clear()
        self.plans.update(zip(numbers, self.pool.map(share, numbers), strict=True))

    def train(self, turns: list[int], rates: list[float]) -> np.ndarray:
        """Take these turns, which need the contexts held, on each chunk at its rate. Returns the chunks' losses."""
        size = self.job.schedule.group_size
        own = range(self.number * size, (self.number + 1) * size)
        # Threads that outnumber the shards share rows, and each takes a chunk. Otherwise each has a shard to itself.
        shared = self.job.settings.seed is None and size < self.cores
        chunk_map, shard_map = (self.pool.map, map) if shared else (map, self.pool.map)

        def chunk(number: int, rate: float) -> np.ndarray:
            block = partial(run_block, self.job, self.tables, number, self.plans[number], rate)
            return np.sum([list(shard_map(partial(block, turn), own)) for turn in turns], (0, 1))

        return np.array(list(chunk_map(chunk, self.plans, rates)))
