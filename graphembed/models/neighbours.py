"""The nearest keys of one kind by cosine, found exactly or with an index."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from graphembed.formats.deferred import MappedTable, peek
from graphembed.models.vector_table import VectorTable, rankable, trained_rows
from graphembed.ranking.index import Indexed, Shortlist, share_found
from graphembed.ranking.indexes import two_samples
from graphembed.ranking.scores import best_of
from graphembed.ranking.search import inverse_norms, padded_to, top_for_one, top_k, units
from walks.support.keys import Keys
from walks.support.threads import streamed_map

Found = tuple[np.ndarray, np.ndarray]  # k rows for each query and their cosines, padded with -1 and -inf
RESULTS_FOR_A_THREAD = 2**14  # queries that read the same list of the index share the work
SCORED_AT_ONCE = 2**11  # rows, which stay in the cache


class Neighbours:
    """`allowed` marks the rows that a filter leaves. `asked` is the number of queries to come."""

    def __init__(
        self, model: VectorTable, k: int, kind: str | None, allowed: np.ndarray | None, approximate: bool, asked: int
    ) -> None:
        self.model = model
        self.k = k
        self.kind = kind
        self.allowed = allowed
        self.shortlist = None
        name = f"similar {kind or ''}".strip()
        if approximate and allowed is None:
            self.shortlist = model.indexes.shortlist(name, k, lambda: self._indexed(self._candidates))
        elif approximate:
            masks = rankable(model, kind), self._candidates
            self.shortlist = model.indexes.shortlist_among(name, k, self._indexed, masks, asked)
        elif asked > 1:
            model.indexes.note_exact(asked, int(np.count_nonzero(self._candidates)), model.dimensions)

    def of(self, queries: np.ndarray, own: np.ndarray) -> Found:
        """For unit vectors. `own` is queries by the rows that each is not to be given."""
        if self.shortlist is None:
            rows, scores = self._exactly(queries, own, self._candidates)
            return rows, np.minimum(scores, 1)
        step = max(RESULTS_FOR_A_THREAD // self.k, 1)
        blocks = [slice(start, start + step) for start in range(0, len(queries), step)]
        search = partial(self._shortlisted, self.shortlist, self.allowed)
        parts = streamed_map(lambda block: search(queries[block], own[block]), blocks)
        rows, scores = map(np.vstack, zip(*parts, strict=True))
        short = np.flatnonzero(rows[:, -1] < 0)
        if len(short):
            rows[short], scores[short] = self._exactly(queries[short], own[short], self._candidates)
        return rows, np.minimum(scores, 1)

    @cached_property
    def _candidates(self) -> np.ndarray:
        return rankable(self.model, self.kind) & (True if self.allowed is None else self.allowed)

    def _exactly(self, queries: np.ndarray, own: np.ndarray, among: np.ndarray) -> Found:
        vectors = self.model.vectors
        scale = self.model._inverse_norms
        if len(queries) != 1:
            excluded = np.arange(len(own) + 1) * own.shape[1], own.ravel()
            return top_k(queries, vectors, self.k, among=among, excluded=excluded, scale=scale)
        among = among.copy()
        among[own[0]] = False
        rows, scores = top_for_one(queries[0], vectors, self.k, among, scale)
        return padded_to(self.k, rows[None], scores[None])

    def _shortlisted(self, shortlist: Shortlist, allowed: Any, queries: np.ndarray, own: np.ndarray) -> Found:
        rows = shortlist(queries)
        vectors = peek(self.model, "vectors") if len(queries) == 1 else self.model.vectors
        scores = np.empty(rows.shape, np.float32)
        step = max(SCORED_AT_ONCE // rows.shape[1], 1)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            listed = vectors[rows[block]]
            scores[block] = np.matvec(listed, queries[block]) * inverse_norms(listed)
        barred = (rows < 0) | (rows[:, :, None] == own[:, None]).any(axis=2)
        scores[barred if allowed is None else barred | ~allowed[rows]] = -np.inf
        return best_of(rows, scores, self.k)

    def _indexed(self, among: np.ndarray) -> Indexed:
        vectors = peek(self.model, "vectors")
        tuning, measuring = two_samples(trained_rows(self.model, self.kind))

        def recall(shortlist: Shortlist) -> float:
            asking = units(vectors[measuring]), measuring[:, None]
            return share_found(self._shortlisted(shortlist, None, *asking)[1], self._exactly(*asking, among)[1])

        def table(rows: np.ndarray) -> np.ndarray:
            return units(self.model.vectors[rows])

        checksum = vectors.checksum if isinstance(vectors, MappedTable) else None
        return Indexed(np.flatnonzero(among), table, units(vectors[tuning]), recall, checksum)


def by_kind(keys: Keys, rows: np.ndarray, kind: str | None) -> dict[str | None, np.ndarray]:
    """The places of the rows that ask for each kind of result: the given one, or else their own."""
    if kind or keys.kinds is None:
        return {kind: np.arange(len(rows))} if len(rows) else {}
    codes = keys.kinds[rows]
    return {keys.kind_names[code]: np.flatnonzero(codes == code) for code in np.unique(codes)}
