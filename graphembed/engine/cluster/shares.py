"""The part of a plan that one actor needs."""

import numpy as np

from graphembed.engine.kernel.plan import Lists, Plan
from graphembed.engine.schedule import Schedule
from walks.support.compiled import kernel


def shards_read(schedule: Schedule, group: int, turns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Marks on a group's own input shards, and on the context shards that they meet in these turns."""
    own = np.arange(schedule.shards) // schedule.group_size == group
    met = np.zeros_like(own)
    met[[schedule.partner(shard, turn) for shard in np.flatnonzero(own).tolist() for turn in turns]] = True
    return own, met


def share_of(plan: Plan, own: np.ndarray, met: np.ndarray, local_rows: np.ndarray) -> Plan:
    """Only the lists of those shards, with rows as their holders number them."""
    noise = _kept(plan.noise._replace(values=plan.noise.values[:0]), met, local_rows)
    return Plan(
        _kept(plan.centres, own, local_rows),
        _kept(plan.contexts, met, local_rows),
        noise._replace(values=plan.noise.values),
        _kept(plan.spans, met, local_rows),
    )


def _kept(lists: Lists, shards: np.ndarray, local_rows: np.ndarray) -> Lists:
    """Keep the lists of the marked shards. The others become empty."""
    kept = np.resize(shards, len(lists.starts) - 1)
    stretches = np.column_stack([lists.starts[:-1], lists.starts[1:]])[kept]
    rows_for_value = len(lists.rows) // max(1, len(lists.values)) or 1
    rows = np.concatenate([lists.rows[:0], *(lists.rows[slice(*ends)] for ends in stretches)])
    values = np.concatenate([lists.values[:0], *(lists.values[slice(*ends)] for ends in stretches // rows_for_value)])
    _renumber(rows, local_rows)
    return Lists(np.append(0, (np.diff(lists.starts) * kept).cumsum()), rows, values)


@kernel
def _renumber(rows: np.ndarray, local_rows: np.ndarray) -> None:
    for i in range(len(rows)):
        rows[i] = local_rows[np.uint64(rows[i])]
