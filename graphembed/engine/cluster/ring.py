"""The shard schedule on a ring of actors. Passing contexts on is costly, so a turn covers a whole wave of chunks."""

import copy
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np
import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from graphembed.embedding import Embedding
from graphembed.engine.cluster.actor import Actor, group_rows
from graphembed.engine.cluster.connection import result
from graphembed.engine.cluster.layout import deal_cores, machine_cores, reserved
from graphembed.engine.cluster.parcels import Parcel
from graphembed.engine.job import Job
from graphembed.engine.state import Tables
from graphembed.engine.tables import disk_zeros, first_tables, padded
from walks.errors import InputError

# Blocks must take turns about this often for the vectors to be as good as one machine's.
WAVES = 32
# A wave's plans take at most this many bytes of each actor. But tables that are slow to pass get waves
# whose plans take this share of a table, however few waves that makes.
PLAN_BYTES, SLOW_TABLE_BYTES, PLAN_SHARE = 128e6, 128e6, 0.5
# Everything moves in pieces of about this size, so that little is in transit at once.
PIECE_BYTES = 1 << 23
INPUT_SIDE, CONTEXT_SIDE = ("inputs", "input_scales"), ("contexts", "context_scales", "biases")


def wave_size(chunks: int, chunk_bytes: int, table_bytes: int, actors: int) -> int:
    wave = min(chunks / WAVES, actors * PLAN_BYTES / chunk_bytes)
    if table_bytes > SLOW_TABLE_BYTES:
        wave = max(wave, PLAN_SHARE * table_bytes / chunk_bytes)
    return max(1, int(wave)) if wave < actors else round(wave / actors) * actors


def _one_ahead(calls: Iterable[Any]) -> Iterator[Any]:
    """Each item, once the next has been made too, so that actors work on that while this one travels."""
    return (first for first, _ in pairwise(chain(calls, [None])))


class Ring:
    """Each actor runs its calls in order, so the driver sends off a whole wave's and only then waits."""

    def __init__(self, job: Job, actors: list[Any], layout: list[int], done: int, saved: Embedding | None) -> None:
        self.job, self.actors, self._sent = job, actors, deque[Any]()
        self.rows, self.width = group_rows(job, len(actors)), padded(job.settings.dimensions)
        self.chunk_bytes = sum(array.nbytes for lists in job.plan(0) for array in lists)
        self.wave = wave_size(job.chunks, self.chunk_bytes, 4 * self.width * len(job.scales), len(actors))
        self.batch = len(actors) * max(layout[-1], PIECE_BYTES * len(actors) // self.chunk_bytes)
        # A wave ends with the pairing that the next starts with, which saves a pass.
        self.turn = done // self.wave * (len(actors) - 1)
        size = max(1, PIECE_BYTES // (4 * self.width))
        self.pieces = [slice(start, start + size) for start in range(0, max(map(len, self.rows)), size)]
        self._whole: Tables | None = None

        shared = self._share_job()
        for number, (actor, cores) in enumerate(zip(actors, layout, strict=True)):
            self._sent.append(actor.start.remote(shared, number, len(actors), cores))
        if saved is not None or job.start:
            for actor, names, piece, rows in self._places():
                tables = first_tables(job, rows, saved)
                self._sent.append(actor.write.remote(names, piece, [getattr(tables, name) for name in names]))
                self._wait(leaving=len(actors))
        self._wait()

    def run(self, numbers: range) -> list[np.ndarray]:
        batches = [numbers[start : start + self.batch] for start in range(0, len(numbers), self.batch)]
        for parcels in _one_ahead(map(self._plan, batches)):
            self._sent += [actor.receive.remote(*own) for actor, *own in zip(self.actors, *parcels, strict=True)]
        trainings = []
        for step in range(len(self.actors)):
            if step:
                self._pass_on(batches)
            last = step == len(self.actors) - 1
            trainings += [actor.train.remote(numbers, self.turn, last) for actor in self.actors]
            self._sent += trainings[-len(self.actors) :]
        self._wait()
        return list(np.sum([result(each) for each in trainings], axis=0))

    def tables(self) -> Tables:
        """Streams the shards into tables on disk."""
        job, count = self.job, len(self.job.scales)
        if self._whole is None:
            inputs, contexts = disk_zeros(count, self.width), disk_zeros(count, self.width)
            biases = np.zeros(count if len(first_tables(job, self.rows[0][:1], None).biases) else 0, np.float32)
            self._whole = Tables(inputs, job.scales.copy(), contexts, job.scales.copy(), biases)
        places = list(self._places())
        for start in range(0, len(places), len(self.actors)):
            some = places[start : start + len(self.actors)]
            reads = [actor.read.remote(names, piece) for actor, names, piece, _ in some]
            for (_, names, _, rows), read in zip(some, reads, strict=True):
                for name, part in zip(names, result(read), strict=True):
                    if len(part):
                        getattr(self._whole, name)[rows] = part[: len(rows)]
        for actor in self.actors:
            job.paired |= np.unpackbits(result(actor.paired.remote()), count=count).view(bool)
        return self._whole

    def _share_job(self) -> Any:
        job, local_rows = copy.copy(self.job), np.empty(len(self.job.scales), np.int32)
        job.start = None  # its tables are sent in pieces
        for rows in self.rows:
            local_rows[rows] = np.arange(len(rows))
        try:
            parcel = Parcel.of((job, local_rows, self.rows))
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"the corpus or a loss term cannot be sent to the cluster: {error}") from None
        return ray.put(parcel)

    def _places(self) -> Iterator[tuple[Any, tuple[str, ...], slice, np.ndarray]]:
        """Every piece of both tables: who has it now, which arrays and where in them, and its rows in the job."""
        for piece in self.pieces:
            for names, turn in ((INPUT_SIDE, 0), (CONTEXT_SIDE, self.turn)):
                for number, actor in enumerate(self.actors):
                    yield actor, names, piece, self.rows[(number + turn) % len(self.actors)][piece]

    def _plan(self, batch: range) -> list[list[Any]]:
        """From each actor, a parcel for each actor."""
        count = len(self.actors)
        parcels = [
            actor.plan.options(num_returns=count).remote(batch[(number - batch.start) % count :: count], self.turn)
            for number, actor in enumerate(self.actors)
        ]
        return parcels if count > 1 else [parcels]

    def _pass_on(self, batches: list[range]) -> None:
        """Each actor takes the next one's contexts, and their share of the plans."""
        takers, givers = self.actors, self.actors[1:] + self.actors[:1]
        for given in _one_ahead([giver.give_targets.remote(batch) for giver in givers] for batch in batches):
            self._sent += [taker.take_targets.remote(parcel) for taker, parcel in zip(takers, given, strict=True)]
        reads = ([giver.read.remote(CONTEXT_SIDE, piece) for giver in givers] for piece in self.pieces)
        for piece, given in zip(self.pieces, _one_ahead(reads), strict=True):
            self._sent += [
                taker.write.remote(CONTEXT_SIDE, piece, parts) for taker, parts in zip(takers, given, strict=True)
            ]
        self.turn += 1

    def _wait(self, leaving: int = 0) -> None:
        """In the order sent, so that a failure's cause comes before its effects."""
        try:
            while len(self._sent) > leaving:
                result(self._sent.popleft())
        except Exception:
            # Ray would print each of the later calls' errors unless they are read.
            for actor in self.actors:
                ray.kill(actor)
            for call in self._sent:
                with suppress(ray.exceptions.RayError):
                    ray.get(call)
            raise


@contextmanager
def ring(count: int, job: Job, done: int, saved: Embedding | None) -> Iterator[Ring]:
    """A ring of `count` actors, which end with the block."""
    layout = deal_cores(machine_cores(), job.settings.workers, count)
    with reserved(layout, 2 * 4 * padded(job.settings.dimensions) * len(job.scales) // count) as group:
        places = (PlacementGroupSchedulingStrategy(group, number) for number in range(count))
        actors = [
            ray.remote(num_cpus=cores, scheduling_strategy=place)(Actor).remote()
            for cores, place in zip(layout, places, strict=True)
        ]
        runner = Ring(job, actors, layout, done, saved)
        del saved  # lets go of its file
        yield runner
