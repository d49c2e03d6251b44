"""Fetching the rows that later tiles will need.

Asked for all at once, they would fill the core's queue of cache misses and leave it waiting. So each slot is given the
address of one, and the update fetches that row column by column as it works on the slot's own.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from graphembed.engine.kernel.plan import Plan
from graphembed.engine.kernel.simd import item, keep_rolled, prefetch
from graphembed.engine.kernel.state import Slots, Tables
from graphembed.engine.kernel.tiles import LINE
from walks.support.compiled import inlined

FLOAT_BYTES = 4


class Reached(NamedTuple):
    """A place in each of a plan's lists."""

    centre: int
    context: int
    noise: int


@inlined
def _add(slots: Slots, listed: int, side: tuple[np.ndarray, ...], rows: np.ndarray, start: int, stop: int) -> int:
    """List `rows[start:stop]` of a table with its scales, as far as there is room. Returns the number listed now."""
    table, scales = side
    for j in range(start, min(stop, start + len(slots.upcoming) - listed)):
        keep_rolled()
        slots.upcoming[uint64(listed)] = int64(table.ctypes.data) + item(rows, j) * table.strides[0]
        prefetch(int64(scales.ctypes.data) + item(rows, j) * FLOAT_BYTES)
        listed += 1
    return listed


@inlined
def fetch_column(slots: Slots, slot: int, column: int) -> None:
    prefetch(item(slots.upcoming, slot) + FLOAT_BYTES * column)


@inlined
def look_ahead(
    tables: Tables, plan: Plan, cbow: bool, slots: Slots, count: int, fetched: Reached, wanted: Reached
) -> Reached:
    """Deal the rows from `fetched` to `wanted` to the first `count` slots. Returns how far that is."""
    inputs, contexts = (tables.inputs, tables.input_scales), (tables.contexts, tables.context_scales)
    listed = _add(slots, 0, inputs, plan.centres.rows, fetched.centre, wanted.centre)
    listed = _add(slots, listed, inputs if cbow else contexts, plan.contexts.rows, fetched.context, wanted.context)
    listed = _add(slots, listed, contexts, plan.noise.rows, fetched.noise, wanted.noise)
    for j in range(count, listed):  # there is no slot for these
        for column in range(0, tables.inputs.shape[1], LINE):
            keep_rolled()
            fetch_column(slots, j, column)
    for j in range(listed, count):  # nor a row for these
        keep_rolled()
        slots.upcoming[uint64(j)] = int64(slots.upcoming.ctypes.data)
    return Reached(wanted.centre, max(fetched.context, wanted.context), wanted.noise)
