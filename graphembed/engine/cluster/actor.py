"""One actor of a cluster: it owns some input shards, and holds as many context shards for a turn at a time."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from graphembed.engine.cluster.parcels import Parcel, Targets, share
from graphembed.engine.job import Job
from graphembed.engine.plan import Lists, Plan
from graphembed.engine.tables import new_tables
from graphembed.engine.threaded import run_block


def group_rows(job: Job, actors: int) -> list[np.ndarray]:
    """The rows of each actor's group of shards, ascending."""
    group_of = job.shard_of // (job.shards // actors)
    return [np.flatnonzero(group_of == group).astype(np.int32) for group in range(actors)]


class Actor:
    """Each actor has a group of shards. In turn t, actor a holds the contexts of a + t."""

    def start(self, shared: Parcel, number: int, actors: int, cores: int) -> None:
        self.job, self.local_rows, rows = shared.open()
        self.number, self.actors, self.pool = number, actors, ThreadPoolExecutor(cores)
        self.job.paired = self.job.paired.copy()
        # Every group is padded to one length, so that contexts can be swapped in place.
        self.tables = new_tables(self.job, np.pad(rows[number], (0, max(map(len, rows)) - len(rows[number]))))
        self.centres: dict[int, Lists] = {}
        self.targets: dict[int, Targets] = {}

    def read(self, names: tuple[str, ...], piece: slice) -> list[np.ndarray]:
        return [getattr(self.tables, name)[piece] for name in names]

    def write(self, names: tuple[str, ...], piece: slice, parts: list[np.ndarray]) -> None:
        for name, part in zip(names, parts, strict=True):
            getattr(self.tables, name)[piece][: len(part)] = part

    def paired(self) -> np.ndarray:
        return np.packbits(self.job.paired)

    def plan(self, numbers: Iterable[int], turn: int) -> Any:
        """Make these chunks, keep this actor's share of them, and return a parcel for each actor."""
        shares = list(self.pool.map(partial(self._shares, turn), numbers))
        self._keep(each[self.number] for each in shares)
        parcels = [Parcel.of([each[to] for each in shares if to != self.number]) for to in range(self.actors)]
        return parcels if self.actors > 1 else parcels[0]

    def receive(self, *parcels: Parcel) -> None:
        for parcel in parcels:
            self._keep(parcel.copy_out())

    def give_targets(self, numbers: range) -> Parcel:
        """Some are missing after an earlier call has failed. An error here would go unread, and Ray prints those."""
        return Parcel.of({number: self.targets.pop(number) for number in numbers if number in self.targets})

    def take_targets(self, parcel: Parcel) -> None:
        self.targets |= parcel.copy_out()

    def train(self, numbers: range, turn: int, last: bool) -> np.ndarray:
        """Train every chunk of a wave between this actor's inputs and the contexts held. Returns the chunks' losses."""
        own, held = self._shards(self.number), self._shards(self.number + turn)

        def block(number: int, plan: Plan, shard: int, context_shard: int) -> np.ndarray:
            return run_block(self.job, self.tables, number, plan, context_shard - shard, shard)

        def chunk(number: int) -> np.ndarray:
            plan = self.targets[number].with_centres(self.centres[number])
            if len(own) == 1:
                return block(number, plan, own[0], held[0])
            pairings = (np.roll(held, -number - step).tolist() for step in range(len(own)))
            return np.sum([list(self.pool.map(partial(block, number, plan), own, each)) for each in pairings], (0, 1))

        # With one shard, threads share its rows and each takes a chunk. With more, each has a shard to itself.
        shared = len(own) == 1 and self.job.settings.seed is None
        losses = np.array(list(self.pool.map(chunk, numbers) if shared else map(chunk, numbers)))
        if last:
            self.centres, self.targets = {}, {}
        return losses

    def _shards(self, group: int) -> range:
        size = self.job.shards // self.actors
        return range(group % self.actors * size, (group % self.actors + 1) * size)

    def _shares(self, turn: int, number: int) -> list[tuple[int, Lists, Targets]]:
        plan, rows = self.job.plan(number), self.local_rows
        return [
            (
                number,
                share(plan.centres, self._shards(to), self.job.shards, rows),
                Targets.of(plan, self._shards(to + turn), rows),
            )
            for to in range(self.actors)
        ]

    def _keep(self, shares: Iterable[tuple[int, Lists, Targets]]) -> None:
        for number, centres, targets in shares:
            self.centres[number], self.targets[number] = centres, targets
