"""Hiding edges for link prediction, and the folder that carries such a split to other tools."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.sparse import csgraph

from graphembed.evaluation.common import generator, pair_codes, pair_rows, places_in
from graphembed.formats.replacing import replacing
from graphembed.options.evaluation import (
    LinkSplitting,
)
from graphembed.options.reading import GraphReading
from graphembed.readers.graphs import read_graph
from graphembed.tables.streams import Source
from graphembed.tables.table import read_table
from walks.graph import Graph
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.options import takes

TRAIN_FILE, TEST_FILE = "train.txt", "test.txt"
FEWEST_HIDDEN = 10


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """A graph to train on, and pairs of its rows that are not joined in it in either direction."""

    train: Graph
    pairs: np.ndarray  # int32, two columns
    linked: np.ndarray  # bool: a hidden edge, or else a true non-edge

    def save(self, folder: Source) -> None:
        """Write train.txt, an edge list, and test.txt, whose third column is 1 for a hidden edge and 0 otherwise."""
        train_path, test_path = paths = Path(folder, TRAIN_FILE), Path(folder, TEST_FILE)
        for path in paths:
            if path.exists():
                raise InputError(f"{path} exists already; remove it or name another folder")
        Path(folder).mkdir(parents=True, exist_ok=True)
        graph = self.train
        edges = (graph.to_scipy() if graph.directed else sp.triu(graph.to_scipy())).tocoo()
        weights = [] if graph.weights is None else [edges.data]
        with replacing(train_path) as train, replacing(test_path) as test:
            _write(train, graph.keys, edges.row, edges.col, weights, "# Directed graph\n" * graph.directed)
            _write(test, graph.keys, self.pairs[:, 0], self.pairs[:, 1], [self.linked.astype(np.int8)])

    @classmethod
    def load(cls, folder: Source) -> "LinkSplit":
        train = read_graph(Path(folder, TRAIN_FILE), header=False)
        table = read_table(Path(folder, TEST_FILE), header=False)
        if len(table.columns) != 3:
            raise InputError(f"{table.name} needs three columns: two nodes, and 1 for a hidden edge or 0 for none")
        marks = table.numbers(2)
        if (odd := (marks != 0) & (marks != 1)).any():
            raise table.bad_cell(int(odd.argmax()), 2, "must be 1 for a hidden edge or 0 for none")
        keys, ends = table.keys(0, 1)
        keys, rows = train.keys.union(keys, as_text=True)
        indptr = np.pad(train.indptr, (0, len(keys) - len(train)), "edge")
        train, pairs = Graph(keys, indptr, train.indices, train.weights, train.directed), rows[np.column_stack(ends)]
        seen = places_in(np.sort(_unordered(*train.to_scipy().nonzero())), _unordered(*pairs.T)) >= 0
        if seen.any():
            raise table.error(int(seen.argmax()), f"this pair is an edge of {TRAIN_FILE}, so training has seen it")
        return cls(train, pairs, marks == 1)


@takes(LinkSplitting)
def split_links(edges: Any, options: LinkSplitting) -> LinkSplit:
    """Hide up to `held_out` of the linked pairs without parting any component, and draw as many non-edges.

    A pair is hidden in both directions at once. `edges` is as for `read_graph`.
    """
    rng, held_out = generator(options.seed), options.held_out
    graph = read_graph(edges, **options.keywords(GraphReading))
    arcs = graph.to_scipy().tocoo()
    proper = arcs.row != arcs.col

    # Nodes are renumbered by key, so that the order of the file's lines leaves no trace.
    by_key = pc.sort_indices(graph.keys.names()).to_numpy().astype(np.int32)
    nodes = by_key[np.isin(by_key, np.concatenate([arcs.row[proper], arcs.col[proper]]), kind="table")]
    number = np.zeros(len(graph), np.int32)
    number[nodes] = np.arange(len(nodes))
    sources, targets = number[arcs.row[proper]], number[arcs.col[proper]]
    links, link_of = np.unique(_unordered(sources, targets), return_inverse=True)

    order = rng.permutation(len(links))
    needed = _spanning_forest(links, order, len(nodes))
    if graph.directed:
        needed[places_in(links, _strong_skeleton(sources, targets, order[link_of], len(nodes)))] = True
    unlinked = len(nodes) * (len(nodes) - 1) // 2 - len(links)
    hidden = order[~needed[order]][: min(int(len(links) * held_out), unlinked)]
    if len(hidden) < FEWEST_HIDDEN:
        raise InputError(
            f"only {len(hidden)} edges can be hidden, and {FEWEST_HIDDEN} are needed: of {len(links):,} linked pairs "
            f"{needed.sum():,} hold the graph together, {unlinked:,} pairs are unlinked, and held_out={held_out:g}"
        )
    pairs = nodes[
        np.column_stack(pair_rows(np.concatenate([links[hidden], _non_edges(links, len(nodes), len(hidden), rng)])))
    ]
    if graph.directed:
        backwards = np.flatnonzero(graph.to_scipy()[pairs[: len(hidden), 0], pairs[: len(hidden), 1]] == 0)
        pairs[backwards] = pairs[backwards, ::-1]

    kept = np.ones(arcs.nnz, bool) if graph.directed else arcs.row <= arcs.col
    kept[proper] &= ~np.isin(link_of, hidden, kind="table")
    weights = None if graph.weights is None else arcs.data[kept]
    train = Graph.from_edges(graph.keys, arcs.row[kept], arcs.col[kept], weights, directed=graph.directed)
    return LinkSplit(train, pairs, np.arange(len(pairs)) < len(hidden))


def _unordered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pair_codes(np.minimum(first, second), np.maximum(first, second))


def _spanning_forest(links: np.ndarray, order: np.ndarray, size: int) -> np.ndarray:
    """Whether each link joins two components when links are added in this order."""
    turns = sp.csr_array((1.0 + np.arange(len(order)), pair_rows(links[order])), (size, size))
    needed = np.zeros(len(links), bool)
    needed[order[csgraph.minimum_spanning_tree(turns).data.astype(np.int64) - 1]] = True
    return needed


def _strong_skeleton(sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray, size: int) -> np.ndarray:
    """Pairs that keep each strong component whole: a tree out of one of its nodes, and a tree into it."""
    _, component = csgraph.connected_components(
        sp.csr_array((lengths + 1.0, (sources, targets)), (size, size)), connection="strong"
    )
    inner = component[sources] == component[targets]
    within = sp.csr_array((lengths[inner] + 1.0, (sources[inner], targets[inner])), (size, size))
    roots = np.unique(component, return_index=True)[1]
    trees = []
    for way in (within, within.T):
        parents = csgraph.dijkstra(way, indices=roots, min_only=True, return_predecessors=True)[1]
        trees.append(_unordered(np.flatnonzero(parents >= 0), parents[parents >= 0]))
    return np.concatenate(trees)


def _non_edges(links: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct pairs drawn evenly from those that are not among the links."""
    found = np.empty(0, np.int64)
    while len(found) < count:
        first, second = rng.integers(size, size=(len(links), 2)).T
        drawn = _unordered(first, second)[first != second]
        found = np.concatenate([found, drawn[places_in(links, drawn) < 0]])
        found = found[np.sort(np.unique(found, return_index=True)[1])]
    return np.sort(found[:count])


def _write(path: Source, keys: Keys, first: np.ndarray, second: np.ndarray, more: list[Any], title: str = "") -> None:
    """With spaces between cells, as node2vec's readers expect, unless some key needs quotes."""
    names = keys.names()
    plain = not pc.any(pc.match_substring_regex(names, r"[^\pL\pN_.:/@+-]")).as_py()
    texts = np.array(names.to_pylist(), object)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        file.write(title)
        quoting = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
        writer = csv.writer(file, delimiter=" " if plain else "\t", quoting=quoting, lineterminator="\n")  # type: ignore
        writer.writerows(zip(texts[first], texts[second], *more, strict=True))
