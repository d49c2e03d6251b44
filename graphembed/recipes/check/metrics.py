"""How good some ranked lists are."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphembed.support.sparse import gathered

CUTOFF = 20
SURE = 2.5  # standard errors, within which a gap may be noise


class Quality(NamedTuple):
    """Each is an array with a number for every query. With one answer a query, recall is whether it was hit."""

    recall: np.ndarray
    ndcg: np.ndarray
    mrr: np.ndarray

    @classmethod
    def of_hits(cls, hits: np.ndarray, relevant_counts: np.ndarray) -> "Quality":
        """`hits` is queries by results, best first."""
        counts = relevant_counts.clip(1)
        ranks = np.arange(1, hits.shape[1] + 1)
        gains = 1 / np.log2(ranks + 1)
        ideal = gains.cumsum()[counts.clip(max=len(gains)) - 1]
        return cls(hits.sum(axis=1) / counts, (hits * gains).sum(axis=1) / ideal, (hits / ranks).max(axis=1))

    @classmethod
    def of_offers(cls, offers: np.ndarray, relevant: sp.csr_array) -> "Quality":
        """`offers` is queries by rows, best first and padded with -1."""
        return cls.of_hits(hits_in(offers, relevant), np.diff(relevant.indptr))

    @classmethod
    def joined(cls, parts: list["Quality"]) -> "Quality":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def overall(self) -> np.ndarray:
        return (self.recall + self.ndcg) / 2

    def means(self) -> dict[str, float]:
        return {name: float(values.mean()) for name, values in self._asdict().items()}


def hits_in(offers: np.ndarray, relevant: sp.csr_array) -> np.ndarray:
    """Whether each row that a query is offered is one of its answers."""
    return (gathered(relevant, offers) != 0) & (offers >= 0)


def lead_in_errors(first: np.ndarray, second: np.ndarray, owners: np.ndarray) -> float:
    """By how many standard errors the first scores lead the second. One user's queries count as one measurement."""
    gaps = first - second
    by_owner = np.bincount(np.unique(owners, return_inverse=True)[1], gaps - gaps.mean())
    return float(gaps.sum() / max(np.sqrt(by_owner @ by_owner), 1e-9))


def verdict_on(lead: float) -> str:
    """How a model that leads by this many standard errors fares against its rival."""
    if abs(lead) <= SURE:
        return "noise"
    return "better" if lead > 0 else "worse"
