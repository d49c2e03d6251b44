"""What passes through Ray's object store: objects with their arrays apart, and the shares of a plan."""

import io
import pickle
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from ray import cloudpickle

from graphembed.engine.plan import Lists, Plan
from walks.compiled import kernel
from walks.keys import Keys


class Parcel(NamedTuple):
    """An object whose arrays a machine's processes all read in place. Of any keys in it, only their number is sent."""

    pickled: bytes
    buffers: list[np.ndarray]

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        _Packer(file, protocol=5, buffer_callback=buffers.append).dump(value)
        return cls(file.getvalue(), [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers])

    def open(self) -> Any:
        return pickle.loads(self.pickled, buffers=map(_unlocked, self.buffers))

    def copy_out(self) -> Any:
        """For what is kept a while: it would pin its place in the store, among objects that come and go."""
        return pickle.loads(self.pickled, buffers=map(np.array, self.buffers))


class _Packer(cloudpickle.CloudPickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Keys):
            return range, (len(value),)
        if isinstance(value, np.memmap):  # which would be copied into the pickle
            return np.asarray(value).__reduce_ex__(5)
        return super().reducer_override(value)


def _unlocked(array: np.ndarray) -> np.ndarray:
    """A view without the read-only flag, for which Numba would compile every kernel again. Nothing writes to it."""
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


class Targets(NamedTuple):
    """The part of a plan that belongs to some context shards, and travels with them."""

    contexts: Lists
    noise: Lists
    spans: Lists
    skipped: int  # draws of noise that belong to earlier shards,
    draws: int  # and those of all shards

    @classmethod
    def of(cls, plan: Plan, shards: range, local_rows: np.ndarray) -> "Targets":
        count = len(plan.contexts.starts) - 1
        noise = plan.noise._replace(values=plan.noise.values[:0])
        shares = (share(lists, shards, count, local_rows) for lists in (plan.contexts, noise, plan.spans))
        return cls._make([*shares, int(noise.starts[shards.start]), len(noise.rows)])

    def with_centres(self, centres: Lists) -> Plan:
        # The kernel weighs a shard's noise by its share of all the draws, so these go back to their place among them.
        rows = np.empty(self.draws, np.int32)
        rows[self.skipped : self.skipped + len(self.noise.rows)] = self.noise.rows
        return Plan(
            centres, self.contexts, Lists(self.noise.starts + self.skipped, rows, self.noise.values), self.spans
        )


def share(lists: Lists, shards: range, count: int, local_rows: np.ndarray) -> Lists:
    """Keep the lists of these shards out of `count`, with rows as their owner numbers them. The others become empty."""
    shard_of = np.arange(len(lists.starts) - 1) % count
    kept = (shards.start <= shard_of) & (shard_of < shards.stop)
    starts = np.concatenate([[0], (np.diff(lists.starts) * kept).cumsum()])
    stretches = [
        lists.starts[[term + shards.start, term + shards.stop]] for term in range(0, len(lists.starts) - 1, count)
    ]
    rows_for_value = len(lists.rows) // max(1, len(lists.values)) or 1
    rows = np.concatenate([lists.rows[:0], *(lists.rows[slice(*ends)] for ends in stretches)])
    values = np.concatenate([lists.values[:0], *(lists.values[slice(*ends // rows_for_value)] for ends in stretches)])
    _renumber(rows, local_rows)
    return Lists(starts, rows, values)


@kernel
def _renumber(rows: np.ndarray, local_rows: np.ndarray) -> None:
    for i in range(len(rows)):
        rows[i] = local_rows[np.uint64(rows[i])]
