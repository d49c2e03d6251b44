"""Fitting the ranker's weights: a softmax that sets each hidden answer against the query's other candidates."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.model.ranker import Signals, Weights, distinct, entries, padded
from graphembed.model.ranker_counts import strongest

SAMPLED = 30  # random candidates a query, which stand for all that are not on its shortlist
MOST_ANSWERS = 20  # a query
KNEES = (0.05, 0.5, 5.0)  # of a count's curve, in multiples of its median on the shortlists
# An answer whose probability is far below this is out of reach of a short list, and hardly moves the weights.
FLOOR = 1e-3
RIDGE = 0.3  # on weights of standardised signals, beside a loss summed over the queries
NEWTON_STEPS, TOLERANCE = 25, 2e-4


class Shortlists:
    """The signals of each query's answers, of its likeliest other candidates, and of a sample of the rest."""

    def __init__(
        self,
        signals: Signals,
        form: Weights,
        groups: list[tuple[np.ndarray, np.ndarray]],
        listed: np.ndarray,
        wanted: sp.csr_array,
    ) -> None:
        """A count is given a curve if it has one in `form`."""
        self.counts = set(signals.counts)
        rng, listed, answers = np.random.default_rng(0), distinct(listed), padded(strongest(wanted, MOST_ANSWERS))
        sampled, stands_for = np.empty((len(listed), SAMPLED), np.int32), np.empty((len(listed), 1))
        for queries, among in groups:
            sampled[queries] = rng.choice(np.flatnonzero(among) if among.any() else [-1], (len(queries), SAMPLED))
            stands_for[queries] = max(among.sum(), 1) / SAMPLED
            answers[queries] = np.where(among[answers[queries]], answers[queries], -1)
        sampled[(sampled[:, :, None] == listed[:, None]).any(axis=2)] = -1
        rows = np.hstack([answers, listed, sampled])
        usable = (rows >= 0) & (entries(signals.excluded, rows) == 0)
        first = answers.shape[1]
        is_rival = usable[:, first:] & (entries(wanted, rows[:, first:]) == 0)
        shares = np.hstack([np.zeros(listed.shape), np.log(stands_for).repeat(SAMPLED, axis=1)])
        self.offsets = np.where(is_rival, shares, -1e9).astype(np.float32)
        self.owners, places = (usable[:, :first] & is_rival.any(axis=1, keepdims=True)).nonzero()
        self.shares = 1 / np.bincount(self.owners)[self.owners]  # every query counts alike, as in mean recall

        self.terms: list[tuple[str, float | None]] = []  # a signal, and for a count a knee
        columns = []
        for name, values in signals.values(rows).items():
            if not isinstance(form.get(name), list | tuple):
                self.terms.append((name, None))
                columns.append(values)
            elif len(positive := values[usable & (values > 0)]):
                knees = [_rounded(knee * np.median(positive)) for knee in KNEES]
                self.terms += [(name, knee) for knee in knees]
                columns += [np.log1p(values / np.float32(knee)) for knee in knees]
        features = np.stack(columns, axis=1, dtype=np.float32)  # queries, terms, candidates
        features -= features.mean(axis=2, keepdims=True)
        self.spreads = np.sqrt(np.square(features).mean(axis=(0, 2), dtype=float)).clip(1e-6)
        features /= self.spreads.astype(np.float32)[:, None]
        self.answers, self.rivals = features[self.owners, :, places], np.ascontiguousarray(features[:, :, first:])

    def fit(self, *, counts: bool = True) -> dict[str, Any]:
        used = [at for at, (name, _) in enumerate(self.terms) if counts or name not in self.counts]
        found = self._minimise(self.answers[:, used], self.rivals.take(used, axis=1)) / self.spreads[used]
        weights: dict[str, Any] = {}
        for at, weight in zip(used, map(_rounded, found), strict=True):
            name, knee = self.terms[at]
            weights[name] = weight if knee is None else [*weights.get(name, []), [weight, knee]]
        return weights

    def _minimise(self, answers: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """Newton's method. The first steps take every answer at full weight, which makes the loss convex."""
        weights, step, last = np.zeros(answers.shape[1]), np.zeros(answers.shape[1]), np.inf
        floor = 0.0
        for _ in range(NEWTON_STEPS):
            loss, gradient, curvature = self._loss(weights - step, answers, rivals, floor)
            if loss > last:
                step /= 3
                continue
            weights, gain, last = weights - step, (last - loss) / self.shares.sum().clip(1), loss
            step = np.linalg.solve(curvature, gradient)
            if floor and gain < TOLERANCE:
                break
            if not floor and gain < 100 * TOLERANCE:
                floor, last, step = FLOOR, np.inf, 0 * step
        return weights

    def _loss(
        self, weights: np.ndarray, answers: np.ndarray, rivals: np.ndarray, floor: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """-log(probability + floor), its gradient, and the curvature of a convex bound on it."""
        scores = weights.astype(np.float32) @ rivals + self.offsets
        peaks = scores.max(axis=1, keepdims=True)
        odds = np.exp((scores - peaks).clip(-40))
        totals = odds.sum(axis=1, keepdims=True)
        odds /= totals
        means = np.matvec(rivals, odds).astype(float)
        margins = answers @ weights - (peaks + np.log(totals))[self.owners, 0]
        chances = 1 / (1 + np.exp(-margins.clip(-200, 200)))
        pulls = self.shares * chances / (chances + floor) * (1 - chances)
        gaps, per_query = means[self.owners] - answers, np.bincount(self.owners, pulls, len(rivals))
        squares = (rivals * odds[:, None]) @ rivals.transpose(0, 2, 1) - means[:, :, None] * means[:, None]
        curvature = np.tensordot(per_query, squares, 1) + (gaps.T * (pulls * chances)) @ gaps
        loss = -self.shares @ np.log(chances + floor) + RIDGE * weights @ weights / 2
        return loss, pulls @ gaps + RIDGE * weights, curvature + RIDGE * np.eye(len(weights))


def _rounded(value: Any) -> float:
    return float(f"{value:.4g}")
