"""The held-out check: hide a little of the user's data, see how well it is found again, and choose by that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from graphembed.model.ranker import Signals, Weights, entries
from graphembed.model.ranker_model import Mode, RankingModel
from graphembed.model.ranker_queries import Queries
from graphembed.recipes.weight_fitting import fit_weights

CUTOFF = 20
SHORTLIST = 70
# Weights are fitted again until this share of their best candidates were on the shortlists that they were fitted on.
SETTLED, MOST_FITS = 0.95, 3
# With fewer hidden pairs, or so few candidates that the cutoff takes in most, a check would only measure noise.
FEWEST_PAIRS, FEWEST_CANDIDATES = 200, 3 * CUTOFF
TOO_SMALL = "Too little data to hold a part out, so the ranking keeps its usual weights"
Setting = TypeVar("Setting")
Groups = list[tuple[np.ndarray, np.ndarray]]  # as `RankingModel.groups` gives them


class Split(NamedTuple):
    kept: sp.csr_array
    rows: np.ndarray  # those to ask for
    wanted: sp.csr_array  # a line for each of `rows`, with what it lost


class Quality(NamedTuple):
    """Means over the queries, at the cutoff. With one answer a query, recall is the hit rate."""

    recall: float
    ndcg: float
    mrr: float

    @property
    def overall(self) -> float:
        return (self.recall + self.ndcg) / 2


def hide(
    links: sp.csr_array,
    askers: np.ndarray | None = None,
    *,
    share: float = 0.1,
    most_rows: int = 1000,
    symmetric: bool = False,
) -> Split:
    """Hide a share of the links of up to `most_rows` of the marked rows. Every row keeps a link.

    Of a `symmetric` matrix, both directions go. The same links always give the same split.
    """
    rng, degrees = np.random.default_rng(0), np.diff(links.indptr)
    hidden = rng.random(links.nnz) < share
    owners, last = np.arange(len(degrees)).repeat(degrees), np.zeros(links.nnz, bool)
    last[links.indptr[:-1][degrees > 0] + rng.integers(degrees[degrees > 0])] = True
    hidden &= ~last & (owners != links.indices)
    if symmetric:
        places = sp.csr_array((np.arange(links.nnz), links.indices, links.indptr), links.shape)
        reverse = places.T.tocsr().data  # where each link's other direction is
        hidden &= (owners < links.indices) & ~last[reverse]
        hidden |= hidden[reverse]
    able = np.bincount(owners[hidden], minlength=len(degrees)) > 0
    rows = np.sort(rng.permutation(np.flatnonzero(able if askers is None else able & askers))[:most_rows])
    hidden &= np.isin(owners, rows)
    if symmetric:
        hidden |= hidden[reverse]
    return Split(only(links, ~hidden), rows, only(links, hidden)[rows])


def only(matrix: sp.csr_array, marked: np.ndarray) -> sp.csr_array:
    """The matrix with just the marked entries."""
    indptr = np.concatenate([[0], marked.cumsum()])[matrix.indptr].astype(matrix.indptr.dtype)
    return sp.csr_array((matrix.data[marked], matrix.indices[marked], indptr), matrix.shape)


def large_enough(wanted: sp.csr_array, candidates: int) -> bool:
    return wanted.nnz >= FEWEST_PAIRS and candidates >= FEWEST_CANDIDATES


def quality(offered: np.ndarray, wanted: sp.csr_array) -> Quality:
    """How much of what each query wants is in its line of rows, which is best first and padded with -1."""
    hits, counts = (entries(wanted, offered) != 0) & (offered >= 0), np.diff(wanted.indptr).clip(1)
    gains = 1 / np.log2(np.arange(offered.shape[1]) + 2)
    ideal = gains.cumsum()[counts.clip(max=len(gains)) - 1]
    reciprocal_ranks = (hits / np.arange(1, len(gains) + 1)).max(axis=1)
    scores = hits.sum(axis=1) / counts, (hits * gains).sum(axis=1) / ideal, reciprocal_ranks
    return Quality(*(float(each.mean()) for each in scores))


def measure(model: RankingModel, queries: Queries, wanted: sp.csr_array, **options: Any) -> Quality:
    """The quality of a model's answers as its weights stand. The options are those of `top`."""
    return quality(model.top(queries, CUTOFF, **options)[0], wanted)


def fit_ranker(model: RankingModel, queries: Queries, wanted: sp.csr_array, *, repeats: bool = False) -> dict[str, Any]:
    """Fit the weights of a model that has not seen what the queries want. The result is JSON, for `adopt`.

    On these queries the weights never do worse than counting, nor than the model's present ones.
    """
    signals, groups = model.signals(queries, repeats=repeats), list(model.groups(queries))
    counted = _top(signals, groups, model.COUNTING, CUTOFF)
    baseline = quality(counted, wanted)
    tried = [*_fits(model, "ranker", signals, groups, wanted, counted), (baseline, model.COUNTING)]
    score, weights = max((each for each in tried if each[0].recall >= baseline.recall), key=_overall)
    # Fewer queries settle the few weights of the vectors alone.
    few = np.arange(0, len(queries), max(min(wanted.nnz // (2 * FEWEST_PAIRS), 3), 1))
    plain, groups = replace(signals, counts={}).take(few), list(model.groups(queries.take(few)))
    vectors = max(_fits(model, "vectors", plain, groups, wanted[few], counted[few, :0]), key=_overall)[1]
    return {
        "weights": {"ranker": dict(weights), "vectors": {n: w for n, w in vectors.items() if n not in signals.counts}},
        **score._asdict(),
        **{f"counting_{name}": value for name, value in baseline._asdict().items()},
        "pairs": int(wanted.nnz),
    }


def adopt(model: RankingModel, check: dict[str, Any] | None) -> None:
    """Give the final model the weights of a check, and keep its scores in the report."""
    model.settings = model.settings | {"weights": check and check["weights"]}
    model.report = model.report | {"held_out": check and {name: check[name] for name in check if name != "weights"}}


def verdict(check: dict[str, Any] | None, hidden: str, counting: str) -> str:
    """The line that a run prints, such as for "links" and "counting shared neighbours"."""
    if check is None:
        return TOO_SMALL
    return (
        f"Of {check['pairs']:,} held-out {hidden}, recall in the top {CUTOFF} is {check['recall']:.3f}, "
        f"against {check['counting_recall']:.3f} for {counting}"
    )


def climb(ladder: Sequence[Setting], first: int, score: Callable[[Setting], float], margin: float = 0) -> Setting:
    """The setting reached from `ladder[first]` by steps, upwards first, that each gain more than the share `margin`."""
    best, highest = first, score(ladder[first])
    for step in (1, -1):
        while 0 <= best + step < len(ladder) and (found := score(ladder[best + step])) > highest * (1 + margin):
            best, highest = best + step, found
        if best != first:
            break
    return ladder[best]


def _fits(
    model: RankingModel, mode: Mode, signals: Signals, groups: Groups, wanted: sp.csr_array, also: np.ndarray
) -> Iterator[tuple[Quality, Weights]]:
    """The present weights and the fitted ones, each after its quality. `also` joins the shortlists."""
    listed = _top(signals, groups, model.weights(mode), SHORTLIST)
    yield quality(listed[:, :CUTOFF], wanted), model.weights(mode)
    listed = np.hstack([listed, also])
    for _ in range(MOST_FITS):
        weights = fit_weights(signals, model.WEIGHTS, listed, wanted)
        offered = _top(signals, groups, weights, CUTOFF)
        yield quality(offered, wanted), weights
        if ((offered[:, :, None] == listed[:, None]).any(axis=2) | (offered < 0)).mean() > SETTLED:
            break
        listed = np.hstack([listed, offered])


def _overall(tried: tuple[Quality, Weights]) -> float:
    return tried[0].overall


def _top(signals: Signals, groups: Groups, weights: Weights, k: int) -> np.ndarray:
    rows = np.empty((signals.excluded.shape[0], k), np.int32)
    for queries, among in groups:
        rows[queries] = (signals if len(groups) == 1 else signals.take(queries)).top(weights, k, among)[0]
    return rows
