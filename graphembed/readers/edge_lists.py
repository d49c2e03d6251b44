"""What the columns and comments of a table of edges mean."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.readers.graph_objects import TIMES_HINT, looks_like_times
from graphembed.tables.cells import flat
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.table import Table, read_table
from walks.graph import WEIGHT_HINT, Graph, check_weights
from walks.support.errors import InputError
from walks.support.keys import Keys

# The usual names of the two ends, best first. They count in pairs: beside `node1, node2`, a `source` is a citation.
END_NAMES = [
    (
        "source src from source_node from_node start_node source_name node_from origin",
        "target dst to target_node to_node end_node target_name node_to destination dest tgt",
    ),
    ("node1 node_a vertex1 id1", "node2 node_b vertex2 id2"),
    ("sender", "receiver recipient"),
    ("follower", "followee followed"),
    ("parent", "child"),
    ("head", "tail"),
    ("subject", "object"),
    ("start", "end"),
]
SOURCE = Role("source", " ".join(names for names, _ in END_NAMES))
TARGET = Role("target", " ".join(names for _, names in END_NAMES))
WEIGHT = Role("weight", "weight weights edge_weight")
DIRECTION = Role("direction", "type direction")
USER_NAMES = {"user", "customer", "member"}
ITEM_NAMES = {"item", "product", "movie", "artist", "book", "song", "track"}
KONECT = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
SNAP_DIRECTED = re.compile(r"#\s*directed\b(?!\s*[:=]\s*(false|no|0))", re.IGNORECASE)
EDGE_NUMBER_NAMES = ("id", "edge", "no", "nr", "row")


def read_edge_list(
    data: Any,
    *,
    directed: bool | None,
    weighted: bool | None,
    source: Choice,
    target: Choice,
    weight: Choice,
    header: bool | None,
    delimiter: str | None,
) -> Graph:
    ends, weight_role = (SOURCE.chosen(source), TARGET.chosen(target)), WEIGHT.chosen(weight)
    table = read_table(data, roles=[*ends, weight_role], header=header, delimiter=delimiter)
    comments = table.layout.comments if table.layout else []
    if comments and comments[0].lower().startswith("%%matrixmarket"):
        raise InputError(f"{table.name} is a Matrix Market file; give it the suffix .mtx")
    konect = KONECT.match(comments[0]) if comments else None

    for role in (*ends, weight_role):
        if role.choice is not None:
            table.find(role)
    weight_at, one_way = table.find(weight_role), _gephi_directions(table)
    source_at, target_at = _find_ends(table, source, target)
    keys, (sources, targets) = table.keys(source_at, target_at, last_use=True)
    weights = _weights(table, weight_at, weighted, konect)

    if table.layout and header is None and table.names is None:
        _check_first_row(table, keys, sources, targets)
    elif table.layout and header is None and source is None and target is None:
        _check_header(table, (source_at, target_at), keys)
    if konect and konect[1] == "bip":
        keys, sources, targets = _two_sides(keys, sources, targets)
    elif table.names and source is None and target is None:
        _check_one_kind(table, (source_at, target_at), keys, sources, targets)
    if directed is None:
        stated = (konect and konect[1] == "asym") or any(map(SNAP_DIRECTED.match, comments))
        directed = bool(stated if one_way is None else one_way.any())
    if directed and one_way is not None and one_way.any():
        back = ~one_way & (sources != targets)
        sources, targets = np.append(sources, targets[back]), np.append(targets, sources[back])
        weights = None if weights is None else np.append(weights, weights[back])

    reading = table.summary()
    del table  # its text outweighs the graph
    pa.default_memory_pool().release_unused()
    return replace(Graph.from_edges(keys, sources, targets, weights, directed=directed), reading=reading)


def _find_ends(table: Table, source: Choice, target: Choice) -> list[int]:
    names = [plain(name) for name in table.names or []]
    pairs = [(Role("source", first, source), Role("target", second, target)) for first, second in END_NAMES]
    if len(table.unused) > 3 and not any("_id" in name.lower() for name in table.names or [] if plain(name) == "start"):
        pairs.pop()  # `start` and `end` are then times, unless spelled as Neo4j's ids
    ends = max(pairs, key=lambda pair: sum(not set(role.names).isdisjoint(names) for role in pair))
    if names and len(table.unused) > 2 and names[0] in EDGE_NUMBER_NAMES:  # so order cannot decide
        return table.require(*ends, spare=0)
    return table.require(*ends)


def _gephi_directions(table: Table) -> np.ndarray | None:
    """Whether each edge is directed, if a column says so. `Type` may just as well hold kinds of relation."""
    for at in table.unused:
        if table.names and plain(table.names[at]) in DIRECTION.names:
            words = pc.utf8_lower(table.text(at))
            if {""} != set(pc.unique(words).to_pylist()) <= {"directed", "undirected", "mutual", ""}:
                table.take(DIRECTION, at)
                return flat(pc.starts_with(words, "directed"))
    return None


def _weights(table: Table, at: int | None, weighted: bool | None, konect: re.Match[str] | None) -> np.ndarray | None:
    unused = table.unused
    if weighted is False or (konect and konect[2] == "unweighted" and at is None and not weighted):
        table.roles.pop(-1 if at is None else at, None)
        return None
    guessed = at is None
    if at is None:
        if not weighted and (table.names or not unused):
            return None
        if not unused:
            raise InputError(f"{table.name}: weighted=True was given, but there is no column of weights")
        if len(unused) > 1 and not konect:
            raise InputError(f"{table.name}: choose a column with weight=, or pass weighted=False; {table.listing()}")
        at = table.take(WEIGHT, unused[0])
    weights = table.numbers(at, hint=WEIGHT_HINT)
    if guessed and not weighted and not konect and looks_like_times(weights):
        raise InputError(
            f"{table.name}: {table.label(at)} seems to hold times; {TIMES_HINT.format(f'weight={at + 1}')}"
        )
    check_weights(weights, lambda row, complaint: table.bad_cell(row, at, complaint))
    return weights


def _check_first_row(table: Table, keys: Keys, sources: np.ndarray, targets: np.ndarray) -> None:
    """Header names that we do not know would be the one edge that touches no other."""
    first = [keys[int(sources[0])], keys[int(targets[0])]]
    if len(table) == 1 or any(key.isdigit() for key in first) or 2 in table.roles:
        return
    if np.count_nonzero(sources == sources[0]) > 1:
        return
    once = np.bincount(sources, minlength=len(keys)) + np.bincount(targets, minlength=len(keys)) == 1
    apart = once[sources] & once[targets]
    if apart[0] and apart.sum() <= 1 + len(apart) // 100:
        doubt = f"{first[0]!r} and {first[1]!r} occur nowhere else and may be column names"
        raise table.error(0, f"{doubt}; pass header=True or header=False")


def _check_header(table: Table, places: tuple[int, int], keys: Keys) -> None:
    """In a graph of words, the first edge can pass for a header."""
    names = [name for at, name in enumerate(table.names or []) if at in places]
    usual = all(plain(name) in SOURCE.names + TARGET.names for name in names)
    if not usual and len(table.columns) == 2 and (keyed := [name for name in names if name in keys]):
        doubt = f"{keyed[0]!r} in the first row is also a key, so that row may be an edge"
        raise InputError(f"{table.name}: {doubt}; pass header=True or header=False")


def _check_one_kind(
    table: Table, places: tuple[int, int], keys: Keys, sources: np.ndarray, targets: np.ndarray
) -> None:
    """User 1 and item 1 are two things, which one set of nodes would merge."""
    names = {plain(name) for at, name in enumerate(table.names or []) if at in places}
    if names & USER_NAMES and names & ITEM_NAMES:
        shared = (np.bincount(sources, minlength=len(keys)) > 0)[targets]
        if shared[row := int(shared.argmax())]:
            raise table.error(
                row,
                f"{keys[int(targets[row])]!r} is in both {' and '.join(map(table.label, places))}; `graphembed items` "
                "keeps users and items apart, or pass source= and target= if they are one node",
            )


def _two_sides(keys: Keys, sources: np.ndarray, targets: np.ndarray) -> tuple[Keys, np.ndarray, np.ndarray]:
    """KONECT numbers each side of a bipartite graph from 1."""
    (left, sources), (right, targets) = (np.unique(side, return_inverse=True) for side in (sources, targets))
    names = [f"{side}:{key}" for side, rows in (("left", left), ("right", right)) for key in keys.take(rows)]
    return Keys(names), sources, targets + len(left)
