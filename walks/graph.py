"""A graph as sorted CSR with its keys."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from walks.support.errors import InputError
from walks.support.keys import Keys

MAX_NODES = 2_000_000_000
MAX_EDGES = 10_000_000_000
LIGHTEST = float(np.finfo(np.float32).tiny)
HEAVIEST = float(np.finfo(np.float32).max)
WEIGHT_HINT = "correct it, or pass weighted=False to ignore weights"
NAMES_SHOWN = 8


def check_size(nodes: int, edges: int) -> None:
    for name, count, limit in (("nodes", nodes, MAX_NODES), ("edges", edges, MAX_EDGES)):
        if count > limit:
            raise InputError(f"the graph has {count:,} {name}, and the limit is {limit:,}")


def check_weights(weights: np.ndarray, error: Callable[[int, str], InputError]) -> None:
    """Refuse the first weight that a walk cannot use. `error` is given its place and what is wrong with it."""
    usable = (weights == 0) | ((weights >= np.float64(LIGHTEST)) & (weights <= np.float64(HEAVIEST)))
    if not usable.all():
        edge = int(usable.argmin())
        weight = weights[edge]
        if weight > 0 and np.isfinite(weight):
            raise error(edge, f"is outside {LIGHTEST:.1e} to {HEAVIEST:.1e}; rescale them, or pass weighted=False")
        raise error(edge, f"is {'negative' if weight < 0 else 'not a finite number'}; {WEIGHT_HINT}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Relations(NamedTuple):
    """The edges as they were listed: edge e leads from `sources[e]` to `targets[e]` and is a `names[codes[e]]`."""

    names: tuple[str, ...]
    codes: np.ndarray  # int32, as the two ends are
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None


class Timeline(NamedTuple):
    """Every edge as it was listed: at `times[e]`, `sources[e]` turned to `targets[e]`.

    Repeats, the order of the rows and the direction are kept, also where the graph is undirected.
    """

    sources: np.ndarray  # int32 rows of the keys
    targets: np.ndarray
    times: np.ndarray  # float64 seconds
    weights: np.ndarray | None = None  # float32, below 0 for distrust


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Row v's neighbours are `indices[indptr[v]:indptr[v + 1]]`, ascending. No entry has weight 0.

    An undirected edge stands in both rows, and a self-loop once.
    """

    keys: Keys
    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray | None = None  # float32
    directed: bool = False
    repeats: int = 0  # edges that were listed again
    zeros: int = 0  # edges left out for their weight of 0
    reading: str = ""  # what was decided about the source
    negative: "Graph | None" = None  # distrust and dislike, over the same keys; none of its edges is in this graph
    relations: Relations | None = None
    decided: dict[str, Any] = field(default_factory=dict)  # JSON: the options with which later edges are read alike
    timeline: Timeline | None = None  # if the source has times

    @classmethod
    def from_edges(
        cls,
        keys: Keys,
        sources: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        directed: bool = False,
    ) -> "Graph":
        """Edges between rows of `keys`. Repeated edges count once, or add their weights up."""
        check_size(len(keys), len(sources))
        sources = _as_rows(sources, len(keys))
        targets = _as_rows(targets, len(keys))
        if len(sources) != len(targets) or (weights is not None and len(weights) != len(sources)):
            raise InputError("sources, targets and weights must have one entry for each edge")

        def error(edge: int, complaint: str) -> InputError:
            ends = f"{keys[int(sources[edge])]!r} to {keys[int(targets[edge])]!r}"
            return InputError(f"the weight {values[edge]:g} of the edge from {ends} {complaint}")

        values = np.ones(len(sources), bool) if weights is None else np.asarray(weights, np.float64)
        if weights is not None:
            check_weights(values, error)
        ends = (sources, targets) if directed else (np.minimum(sources, targets), np.maximum(sources, targets))
        matrix = sp.coo_array((values, ends), (len(keys), len(keys))).tocsr()
        del ends
        distinct = matrix.nnz
        if weights is not None:
            if distinct and matrix.data.max() > HEAVIEST:
                raise InputError(f"the weights of a repeated edge add up to over {HEAVIEST:.1e}; rescale the weights")
            matrix.data = matrix.data.astype(np.float32)
            matrix.eliminate_zeros()
        zeros = distinct - matrix.nnz
        if not directed:
            matrix = matrix.maximum(matrix.T)  # a sum would double the self-loops
        indptr = matrix.indptr.astype(np.int64)
        indices = matrix.indices.astype(np.int32, copy=False)
        kept = None if weights is None else matrix.data
        return cls(keys, indptr, indices, kept, bool(directed), len(sources) - distinct, zeros)

    @classmethod
    def from_csr(cls, keys: Keys, links: sp.csr_array, weights: np.ndarray | None, *, directed: bool) -> "Graph":
        """A matrix that is already in this form, unchecked, with a weight for each of its entries or none."""
        indices = np.require(links.indices, np.int32, "W")  # a read-only array would compile the kernels anew
        return cls(keys, links.indptr.astype(np.int64), indices, weights, directed)

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"<Graph: {self.summary()}>"

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    @cached_property
    def self_loops(self) -> int:
        return int(np.count_nonzero(np.repeat(np.arange(len(self), dtype=np.int32), self.degrees) == self.indices))

    @property
    def edge_count(self) -> int:
        """An undirected edge counts once."""
        return len(self.indices) if self.directed else (len(self.indices) + self.self_loops) // 2

    def of_relation(self, name: str) -> "Graph":
        """The edges of one relation, over the same keys."""
        if self.relations is None or name not in self.relations.names:
            known = f"its relations are {', '.join(self.relations.names[:20])}" if self.relations else "it has none"
            raise InputError(f"the graph has no relation {name!r}: {known}")
        names, codes, sources, targets, weights = self.relations
        kept = codes == names.index(name)
        weights = None if weights is None or self.weights is None else weights[kept]
        return Graph.from_edges(self.keys, sources[kept], targets[kept], weights, directed=self.directed)

    def to_scipy(self) -> sp.csr_array:
        values = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        return sp.csr_array((values, self.indices, self.indptr), (len(self), len(self)))

    def summary(self) -> str:
        """One line: the size, the repeats, the weights, the direction, and how the source was read."""
        weighted = self.weights is not None
        lone = int(self._lone().sum())
        notes = ["no repeats"]
        if self.repeats:
            notes = [f"{counted(self.repeats, 'repeat')} {'added up' if weighted else 'merged'}"]
        if self.self_loops:
            notes.append(counted(self.self_loops, "self-loop"))
        if self.zeros:
            notes.append(f"{self.zeros:,} of weight 0 left out")
        if self.negative is not None:
            notes.append(f"{counted(self.negative.edge_count, 'negative edge')} besides")
        if lone:
            notes.append(f"{counted(lone, 'node')} {'has' if lone == 1 else 'have'} no edges")
        size = f"{counted(len(self), 'node')}{self._kind_counts()}, {counted(self.edge_count, 'edge')}"
        if self.relations:
            size += f" of {counted(len(self.relations.names), 'relation')}"
        kind = f"{'weighted' if weighted else 'unweighted'}, {'directed' if self.directed else 'undirected'}"
        reading = f" [{self.reading}]" if self.reading else ""
        return f"{size} ({', '.join(notes)}), {kind}{reading}"

    def _lone(self) -> np.ndarray:
        lone = self.degrees == 0
        if self.directed and lone.any():
            lone[self.indices] = False
        return lone if self.negative is None else lone & self.negative._lone()

    def _kind_counts(self) -> str:
        if self.keys.kinds is None:
            return ""
        names = self.keys.kind_names
        counts = [f"{count:,} {name}" for name, count in zip(names, np.bincount(self.keys.kinds), strict=False)]
        if len(counts) > NAMES_SHOWN:
            counts[NAMES_SHOWN:] = ["..."]
        return f" ({', '.join(counts)})"


def _as_rows(rows: np.ndarray, count: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= count)):
        raise InputError(f"the ends of edges must be row numbers from 0 to {count - 1:,}")
    return rows.astype(np.int32, copy=False)
