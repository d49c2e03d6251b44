"""Choosing a recommender's temperature and popularity weight on a held-out part of its own log."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.model.recommender import Recommender
from walks.support.console import Console
from walks.support.keys import Keys

TEMPERATURES = (0.05, 0.08, 0.12, 0.19, 0.3, 0.48, 0.75)
FIRST_TRIED = 2
# The weight of log(an item's users), in temperatures. Training removes popularity, and this puts some back.
POPULARITY, POPULARITIES = 0.6, (0.45, 0.6, 0.75, 0.9)
# A short trial is noisy, so another weight must raise recall by this factor to replace the usual one.
CLEAR_GAIN = 1.02
CUTOFF, HELD_OUT = 20, 0.2
MOST_USERS = 3000
# With fewer held-out pairs, or so few items that the cutoff takes in most, trials would only measure noise.
FEWEST_PAIRS, FEWEST_ITEMS = 200, 3 * CUTOFF


def user_counts(keys: Keys, links: sp.csr_array) -> np.ndarray:
    return np.bincount(links.indices[keys.is_kind("user").repeat(np.diff(links.indptr))], minlength=len(keys))


def with_popularity(model: Recommender, weight: float) -> Recommender:
    logs = np.log(user_counts(model.keys, model.columns["links"]).clip(1), dtype=np.float32)
    model = model.as_type(Recommender)
    model.columns = model.columns | {"popularity": logs * np.float32(weight * (model.settings["temperature"] or 1))}
    return model


def calibrate(
    keys: Keys, links: sp.csr_array, trial: Callable[[sp.csr_array, float], Recommender], console: Console
) -> dict[str, Any] | None:
    """Climb the ladder of temperatures while recall rises. None if the log is too small to tell."""
    kept, hidden, users = _hold_out(keys, links)
    if hidden.nnz < FEWEST_PAIRS or keys.is_kind("item").sum() < FEWEST_ITEMS:
        console.say("The log is too small to hold a part out, so the temperature keeps its default")
        return None

    def recall(model: Recommender) -> float:
        offered = model.top_items(users, CUTOFF)[0]
        hits = (hidden[np.arange(len(users))[:, None], offered.clip(0)].toarray() > 0) & (offered >= 0)
        return float(np.mean(hits.sum(axis=1) / np.diff(hidden.indptr)))

    scores: dict[int, float] = {}
    best, step = FIRST_TRIED, FIRST_TRIED
    while True:
        model = trial(kept, TEMPERATURES[step])
        scores[step] = recall(with_popularity(model, POPULARITY))
        console.say(f"Trial at temperature {TEMPERATURES[step]}: held-out recall {scores[step]:.3f}")
        if step == best or scores[step] > scores[best]:
            best, winner = step, model
        untried = [near for near in (best + 1, best - 1) if 0 <= near < len(TEMPERATURES) and near not in scores]
        if not untried:
            break
        step = untried[0]
    score, weight = max(
        (scores[best] if weight == POPULARITY else recall(with_popularity(winner, weight)), weight)
        for weight in POPULARITIES
    )
    if score < CLEAR_GAIN * scores[best]:
        score, weight = scores[best], POPULARITY
    winner.vectors = np.zeros_like(winner.vectors)
    baseline = recall(with_popularity(winner, 1))
    console.say(
        f"Chose temperature {TEMPERATURES[best]}: its short trial's held-out recall at {CUTOFF} is {score:.3f}, "
        f"against {baseline:.3f} for the most popular items"
    )
    return {"temperature": TEMPERATURES[best], "popularity": weight, "recall": score, "most_popular_recall": baseline}


def _hold_out(keys: Keys, links: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array, np.ndarray]:
    """The links that stay, those hidden from some users, and those users. Each keeps at least one item."""
    rng, degrees = np.random.default_rng(0), np.diff(links.indptr)
    chosen = np.zeros(len(keys), bool)
    chosen[rng.permutation(np.flatnonzero(keys.is_kind("user") & (degrees > 1)))[:MOST_USERS]] = True
    hide = chosen.repeat(degrees) & (rng.random(links.nnz) < HELD_OUT)
    hide[links.indptr[:-1][chosen] + rng.integers(degrees[chosen])] = False
    kept, hidden = (
        sp.csr_array((links.data * mask, links.indices, links.indptr), links.shape, copy=True) for mask in (~hide, hide)
    )
    kept.eliminate_zeros()
    hidden.eliminate_zeros()
    users = np.flatnonzero(np.diff(hidden.indptr))
    return kept, hidden[users], users
