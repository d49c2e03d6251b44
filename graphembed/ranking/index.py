"""Approximate search by inner product, with Faiss: the rows are filed in lists by k-means, as codes of 2 bits a number.

A query reads the nearest lists and gets a shortlist, which the caller scores exactly.
"""

import json
import math
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphembed.formats.replacing import replacing
from graphembed.ranking.search import top_k
from graphembed.support.extras import require
from walks.support.threads import available_cores

Shortlist = Callable[[np.ndarray], np.ndarray]  # from queries to rows for each, padded with -1

VERSION = 1
FEWEST_CODED = 1000  # rows; fewer are kept whole
TRAINED_FOR_EACH_LIST = 32  # rows
K_MEANS_ROUNDS = 8
ROWS_AT_ONCE = 2**16
# The share of a sample's true neighbours that must lie in the lists that are read, and of those, in the shortlist.
# Each has a lower share too, which is enough where the higher one would cost more than the work named below it.
IN_LISTS = (0.985, 0.95)
MANY_CODES = 2**17
IN_SHORTLIST = (0.99, 0.975)
LONG_SHORTLIST = 20  # times the number of results
LONGEST_SHORTLIST = 100
IN_RESULTS = 0.97  # the share of a caller's results to find, where more than the vectors decides them


class Indexed(NamedTuple):
    """What an index holds, and how it will be asked."""

    rows: np.ndarray
    table: Callable[[np.ndarray], np.ndarray]  # the vectors of some rows
    queries: np.ndarray  # a sample, to tune on
    recall: Callable[[Shortlist], float]  # of the caller's results, on another sample
    checksum: int | None = None  # of the vectors, if it is known without reading them
    tuning_recall: Callable[[Shortlist], float] | None = None  # on `queries`, where more than the vectors decides

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows a few at a time, each with their float32 vectors."""
        for start in range(0, len(self.rows), ROWS_AT_ONCE):
            rows = self.rows[start : start + ROWS_AT_ONCE]
            yield rows, np.asarray(self.table(rows), np.float32)


class Tuning(NamedTuple):
    lists: int  # that a query reads
    length: int  # of its shortlist
    recall: float


@dataclass(eq=False)
class Index:
    codes: Any  # Faiss's index
    mean: np.ndarray  # of the rows. Taking it from all of them changes no ranking
    scales: np.ndarray  # taken from the queries' columns and given to the rows', so that errors count alike in each
    identity: str
    tunings: dict[int, Tuning] = field(default_factory=dict)  # by the number of results

    @classmethod
    def build(cls, indexed: Indexed, identity: str) -> "Index":
        """An index of the rows, not yet tuned."""
        faiss = require("faiss", "search")
        count = len(indexed.rows)
        lists = round(2 * math.sqrt(count)) if count >= FEWEST_CODED else 1
        sample_size = min(max(TRAINED_FOR_EACH_LIST * lists, FEWEST_CODED), count)
        sample = indexed.table(np.sort(np.random.default_rng(0).choice(indexed.rows, sample_size, replace=False)))
        pairs = math.ceil(sample.shape[1] / 2)
        layout = f"IVF{lists},PQ{pairs}x4fsr" if lists > 1 else "IVF1,Flat"
        codes = faiss.index_factory(2 * pairs, layout, faiss.METRIC_INNER_PRODUCT)
        codes.cp.niter = K_MEANS_ROUNDS
        codes.cp.min_points_per_centroid = 1
        codes.cp.spherical = False
        scales = np.sqrt(np.square(indexed.queries).mean(axis=0))
        index = cls(codes, sample.mean(axis=0), scales.clip(1e-3 * scales.max() + 1e-30), identity)

        # A row is filed by distance, which leaves least to code. A query chooses lists by inner product.
        codes.quantizer.metric_type = faiss.METRIC_L2
        _on_all_cores(codes.train, index._coded_rows(sample))
        for rows, vectors in indexed.blocks():
            _on_all_cores(codes.add_with_ids, index._coded_rows(vectors), rows.astype(np.int64))
        codes.quantizer.metric_type = faiss.METRIC_INNER_PRODUCT
        return index

    @classmethod
    def read(cls, path: Path, identity: str) -> "Index | None":
        """The stored index, or None unless the file is whole and was made for these very vectors."""
        faiss = require("faiss", "search")
        try:
            with path.open("rb") as stream, zipfile.ZipFile(stream) as archive, np.lib.npyio.NpzFile(stream) as file:
                facts = json.loads(str(file["facts"]))
                if (facts["version"], facts["identity"]) != (VERSION, identity) or archive.testzip():
                    return None
                tunings = {int(k): Tuning(*tuning) for k, tuning in facts["tunings"].items()}
                return cls(faiss.deserialize_index(file["codes"]), file["mean"], file["scales"], identity, tunings)
        except Exception:  # zipfile and NumPy raise errors of many types for damage, and a new index mends them all
            return None

    def write(self, path: Path, permissions: int) -> None:
        facts = json.dumps({"version": VERSION, "identity": self.identity, "tunings": self.tunings})
        codes = require("faiss", "search").serialize_index(self.codes)
        with replacing(path) as temporary:
            temporary.chmod(permissions)
            with temporary.open("wb") as file:
                np.savez(file, facts=facts, codes=codes, mean=self.mean, scales=self.scales)

    def tune(self, indexed: Indexed, k: int) -> None:
        """Find how many lists to read, and how long a shortlist must be, to hold nearly all of the k best rows.

        Faiss's index is only read, so other threads may go on searching it.
        """
        count = len(indexed.rows)
        best = _exact(indexed, min(k + 1, count))  # one may be the query's own row
        list_ranks = self._list_ranks(indexed, best)
        lists = _enough(list_ranks, IN_LISTS, MANY_CODES * self.codes.nlist // count)
        ranks = _places(best, self._search(indexed.queries, lists, min(LONGEST_SHORTLIST * k, count)))
        length = max(_enough(ranks[list_ranks < lists], IN_SHORTLIST, LONG_SHORTLIST * k), k + 1)
        lists, length = self._widened(indexed, lists, length, min(LONG_SHORTLIST * k, count))
        self.tunings[k] = Tuning(lists, length, indexed.recall(partial(self._search, lists=lists, length=length)))

    def shortlist(self, k: int) -> Shortlist:
        """For a number of results that has been tuned for. It uses one thread, and several may call it at once."""
        return partial(self._search, lists=self.tunings[k].lists, length=self.tunings[k].length)

    def _widened(self, indexed: Indexed, lists: int, length: int, longest: int) -> tuple[int, int]:
        """Double the search while it misses results. A row can win by its total, yet be far down by its vector."""
        while indexed.tuning_recall and length < longest:
            if indexed.tuning_recall(partial(self._search, lists=lists, length=length)) >= IN_RESULTS:
                break
            lists = min(2 * lists, self.codes.nlist)
            length = min(2 * length, longest)
        return lists, length

    def _search(self, queries: np.ndarray, lists: int, length: int) -> np.ndarray:
        settings = require("faiss", "search").SearchParametersIVF(nprobe=lists)
        with _threads(1):
            return self.codes.search(self._coded_queries(queries), length, params=settings)[1]

    def _list_ranks(self, indexed: Indexed, best: np.ndarray) -> np.ndarray:
        """For each of each query's best rows, how many lists that query reads before the row's own."""
        faiss = require("faiss", "search")
        quantizer = self.codes.quantizer
        centres = quantizer.reconstruct_n(0, quantizer.ntotal)
        _, homes = _on_all_cores(faiss.knn, self._coded_rows(indexed.table(best.ravel())), centres, 1)
        reading_order = _on_all_cores(quantizer.assign, self._coded_queries(indexed.queries), len(centres))
        return _places(homes.reshape(best.shape), reading_order)

    def _coded_rows(self, vectors: np.ndarray) -> np.ndarray:
        return _even((vectors - self.mean) * self.scales)

    def _coded_queries(self, queries: np.ndarray) -> np.ndarray:
        return _even(queries / self.scales)


def share_found(found: np.ndarray, exact: np.ndarray) -> float:
    """Recall, from the scores of approximate and exact results. A result that ties with an exact one is as good."""
    floors = np.where(np.isfinite(exact), exact, np.inf).min(axis=1, keepdims=True)
    wanted = int(np.count_nonzero(np.isfinite(exact)))
    good = int(np.count_nonzero((found >= floors) | np.isclose(found, floors, rtol=1e-6, atol=1e-6)))
    return min(good / wanted, 1.0) if wanted else 1.0


def _enough(places: np.ndarray, shares: tuple[float, float], affordable: int) -> int:
    """How many places hold the first share, or as many as are affordable if those hold the second."""
    wanted, least = np.quantile(places, shares, method="higher") + 1
    return int(min(wanted, max(least, affordable)))


def _exact(indexed: Indexed, k: int) -> np.ndarray:
    """The k best rows for each sample query."""
    rows = []
    scores = []
    for block, vectors in indexed.blocks():
        places, found = top_k(indexed.queries, vectors, k)
        rows.append(block[places])
        scores.append(found)
    order = np.argsort(-np.hstack(scores), kind="stable")[:, :k]
    return np.take_along_axis(np.hstack(rows), order, axis=1)


def _places(wanted: np.ndarray, rankings: np.ndarray) -> np.ndarray:
    """Where each value of `wanted[i]` stands in `rankings[i]`, or that ranking's length."""
    places = np.empty(wanted.shape, int)
    for at, ranking in enumerate(rankings):
        order = ranking.argsort()
        found = order[np.searchsorted(ranking, wanted[at], sorter=order).clip(max=len(ranking) - 1)]
        places[at] = np.where(ranking[found] == wanted[at], found, len(ranking))
    return places


def _even(vectors: np.ndarray) -> np.ndarray:
    """Numbers are coded in pairs."""
    return np.pad(vectors, ((0, 0), (0, 1))) if vectors.shape[1] % 2 else vectors


def _on_all_cores(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call Faiss from a new thread. OpenMP keeps workers for each thread, and hangs on those lost in a fork."""

    def call() -> Any:
        with _threads(available_cores()):
            return function(*arguments)

    with ThreadPoolExecutor(1) as executor:
        return executor.submit(call).result()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """OpenMP keeps this setting for each calling thread."""
    faiss = require("faiss", "search")
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
