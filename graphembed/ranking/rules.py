"""Business rules that reshape a ranked list: a cap for each category, and a share for new items."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.scores import Top, best_of
from graphembed.support.chances import chances

NEW_SHARE = 0.05  # by default, new items take at most this share of a list's places, rounded up


class Cap(NamedTuple):
    """At most `most` results may have the same value in some column."""

    values: sp.csr_array  # rows by that column's values
    most: int


def capped(rows: np.ndarray, scores: np.ndarray, caps: Sequence[Cap], k: int) -> Top:
    """The first k of each query's ranked rows that break no cap."""
    kept = np.zeros(rows.shape, bool)
    for marks, ranked in zip(kept, rows, strict=True):
        taken = [Counter[int]() for _ in caps]
        room = k
        for place, row in enumerate(ranked[ranked >= 0].tolist()):
            values = [cap.values.indices[cap.values.indptr[row] : cap.values.indptr[row + 1]].tolist() for cap in caps]
            if any(map(_is_reached, caps, taken, values)):
                continue
            for counts, own in zip(taken, values, strict=True):
                counts.update(own)
            marks[place] = True
            room -= 1
            if not room:
                break
    return best_of(rows, np.where(kept, scores, -np.inf), k)


def _is_reached(cap: Cap, taken: Counter[int], values: list[int]) -> bool:
    return any(taken[value] >= cap.most for value in values)


def new_places(share: float, k: int, names: np.ndarray) -> np.ndarray:
    """For each query, how many of k places go to new items. A number that names the query settles the rounding."""
    return np.floor(share * k + chances(names)).astype(int).clip(max=k)


def with_ties_shared(ranked: Top, names: np.ndarray) -> Top:
    """New items that are described alike score alike. Each query orders them its own way, so that all get shown."""
    rows, scores = ranked
    order = np.lexsort((chances((names[:, None] + 1) * (rows + 1)), -scores.round(4)))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)


def with_new_items(old: Top, new: Top, fewest: np.ndarray | int, most: np.ndarray | int) -> Top:
    """Each query's best k of two ranked lists, with between `fewest` and `most` of the new.

    Where either list runs out, the other fills the rest.
    """
    k = old[0].shape[1]
    places = np.arange(k)
    old_found = (old[0] >= 0).sum(axis=1)
    new_found = (new[0] >= 0).sum(axis=1)
    on_merit = (new[1] > old[1][:, ::-1]).sum(axis=1)  # the best new one must pass the worst old one, and so on
    count = np.minimum(np.maximum(on_merit.clip(fewest, most), k - old_found), new_found)
    kept = np.hstack([places < k - count[:, None], places < count[:, None]])
    return best_of(np.hstack([old[0], new[0]]), np.where(kept, np.hstack([old[1], new[1]]), -np.inf), k)
