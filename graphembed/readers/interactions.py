"""Reading who interacted with what."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphembed.readers.interaction_graph import interaction_graph as interaction_graph
from graphembed.readers.interaction_log import Interactions
from graphembed.readers.log_columns import ITEM, TIME, USER, check_named, read_times
from graphembed.tables.columns import Choice, Role
from graphembed.tables.table import Table, read_table
from walks.support.errors import InputError
from walks.support.keys import Keys

STRENGTH = Role(
    "weight", "weight strength rating score stars count plays playcount quantity qty confidence clicks views value"
)
MAX_STRENGTH = 1e25  # sums stay finite in float32
EARLIEST_EPOCH = 1e8  # 1973
SIDES = {0: 0, 1: 1, "0": 0, "1": 1, "user": 0, "item": 1}


def read_interactions(
    data: Any,
    *,
    user: Choice = None,
    item: Choice = None,
    weight: Choice = None,
    time: Choice = None,
    weighted: bool | None = None,
    time_format: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
) -> Interactions:
    """A table of user, item and optionally strength and time; a users-by-items SciPy matrix; a bipartite graph.

    A strength of 0 means no interaction. `weighted=False` leaves strengths unread.
    """
    if isinstance(data, Interactions):
        return data
    if weighted is False and weight is not None:
        raise InputError("weight= and weighted=False contradict each other")
    strength_role, time_role = STRENGTH.chosen(weight), TIME.chosen(time)
    networkx = sys.modules.get("networkx")
    if sp.issparse(data) or (networkx and isinstance(data, networkx.Graph)):
        log, table = _from_matrix(data) if sp.issparse(data) else _from_networkx(data, weight, time)
        strength_at, time_at = table.find(strength_role), table.find(time_role)
    else:
        roles = [USER.chosen(user), ITEM.chosen(item), strength_role, time_role]
        table = read_table(data, roles=roles, header=header, delimiter=delimiter)
        log, strength_at, time_at = _from_table(table, roles, weighted)
    if weighted and strength_at is None:
        raise InputError(f"{table.name} has no column of strengths; name it with weight=; {table.listing()}")

    notes = []
    if time_at is not None:
        try:
            log = replace(log, times=read_times(table, time_at, time_format))
        except InputError as error:  # training needs no times, so a column that nobody asked for does not stop it
            if time is not None or time_format is not None:
                raise
            del table.roles[time_at]
            notes.append(f"times left unread: {error}")
    if strength_at is not None and weighted is False:
        del table.roles[strength_at]
    elif strength_at is not None:
        strengths = _strengths(table, strength_at, log)
        log = replace(log, strengths=strengths).select(strengths > 0)
        if len(log) < len(strengths):
            notes.append(f"{len(strengths) - len(log):,} of strength 0 left out")
    if not len(log):
        raise InputError(f"{table.name} holds no interactions with a strength above 0")
    return replace(log, layout="; ".join(filter(None, [table.summary(), *notes])))


def _from_table(table: Table, roles: list[Role], weighted: bool | None) -> tuple[Interactions, int | None, int | None]:
    user, item, strength, time = roles
    for role in roles:
        if role.choice is not None:
            table.find(role)
    strength_at, time_at = table.find(strength), table.find(time)
    user_at, item_at = table.require(user, item)
    for at in table.unused if table.names is None else []:
        numbers = table.is_numeric(at)
        epochs = numbers and np.nanmin(table.numbers(at, missing=np.nan)) > EARLIEST_EPOCH
        if len(table.columns) <= 4 and time_at is None and (epochs or not numbers):
            time_at = table.take(time, at)
        elif len(table.columns) <= 4 and strength_at is None and numbers and not epochs:
            strength_at = table.take(strength, at)
        elif strength.choice is None and weighted is not False:
            raise InputError(
                f"{table.name}: say which column is the strength with weight=NUMBER, or pass weighted=False"
            )
    (users, (user_rows,)), (items, (item_rows,)) = table.keys(user_at), table.keys(item_at)
    check_named(table, user_at, users, user_rows)
    return Interactions(users, items, user_rows, item_rows), strength_at, time_at


def _strengths(table: Table, at: int, log: Interactions) -> np.ndarray:
    way_out = "choose another column with weight=, or pass weighted=False"
    values = table.numbers(at, hint=way_out)
    if (bad := (values < 0) | (values > MAX_STRENGTH)).any():
        row = int(bad.argmax())
        pair = f"user {log.users[log.user_rows[row]]!r} and item {log.items[log.item_rows[row]]!r}"
        fault = "negative" if values[row] < 0 else f"above {MAX_STRENGTH:g}"
        raise table.bad_cell(row, at, f"of {pair} is {fault}; remove such rows, or pass weighted=False")
    return values.astype(np.float32)


def _from_matrix(matrix: Any) -> tuple[Interactions, Table]:
    if matrix.ndim != 2:
        raise InputError("the matrix must have a row for each user and a column for each item")
    entries = sp.coo_array(matrix)
    stored = entries.data != 0
    users, items = (Keys(pa.array(np.arange(size))) for size in entries.shape)
    log = Interactions(users, items, entries.row[stored].astype(np.int32), entries.col[stored].astype(np.int32))
    return log, Table("the matrix", [pa.chunked_array([entries.data[stored].astype(np.float64)])], [STRENGTH.name])


def _from_networkx(graph: Any, weight: Choice, time: Choice) -> tuple[Interactions, Table]:
    """NetworkX marks the sides with the node attribute `bipartite`. Without it, edges must point from user to item."""
    sides = {node: SIDES.get(side) for node, side in graph.nodes(data="bipartite")}
    if graph.is_directed() and set(sides.values()) == {None}:
        sides = {node: int(graph.in_degree(node) > 0) for node in graph}
    for node, side in sides.items():
        if side is None:
            raise InputError(f"give the node {node!r} the attribute bipartite=0 for a user or bipartite=1 for an item")
    members = [[node for node in graph if sides[node] == side] for side in (0, 1)]
    row_of = {node: row for nodes in members for row, node in enumerate(nodes)}
    pairs, details = [], []
    for one, other, detail in graph.edges(data=True):
        if sides[one] == sides[other]:
            raise InputError(f"the graph is not bipartite: {one!r} and {other!r} are joined, and on the same side")
        pairs.append((row_of[other], row_of[one]) if sides[one] else (row_of[one], row_of[other]))
        details.append(detail)
    if not pairs:
        raise InputError("the graph has no edges")
    names = dict.fromkeys(name for detail in details for name in detail)
    wanted = {weight, time, *STRENGTH.names, *TIME.names}
    columns = {
        name: [detail.get(name, None if name == time or name in TIME.names else 1) for detail in details]
        for name in names
        if name in wanted
    }
    table = replace(read_table(columns), name="the graph") if columns else Table("the graph", [], None)
    user_rows, item_rows = np.array(pairs, np.int32).T
    return Interactions(Keys(members[0]), Keys(members[1]), user_rows, item_rows), table
