"""The rank of the booked listing, after the offline test of Grbovic and Cheng (KDD 2018)."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from graphembed.evaluation.common import (
    Scores,
    TooLittleToTest,
    generator,
    rows_in,
    split_name,
    two_parts,
    with_split_by_time,
)
from graphembed.evaluation.sessions import MOST_CLICKS, click_test, trained_apart, with_test_log
from graphembed.models.embedding import Embedding
from graphembed.models.listings import Listings
from graphembed.models.loading import as_model
from graphembed.models.ranking_model import task_of
from graphembed.options.declaration import takes
from graphembed.options.evaluation import HELD_OUT, SEED
from graphembed.options.reading import SessionReading
from graphembed.options.session_evaluation import BookingEvaluation, BookingScoring
from graphembed.ranking.queries import Histories
from graphembed.ranking.search import units
from graphembed.readers.events import read_sessions
from graphembed.readers.sessions import Sessions
from graphembed.recipes.check.splits import time_of_cut
from graphembed.support.console import Console
from graphembed.tables.streams import Source, input_name, numbered_lines
from walks.support.buffers import codes_of
from walks.support.errors import InputError, check_number
from walks.support.keys import Keys

Case = tuple[np.ndarray, np.ndarray]  # rows of the clicks, and of the candidates with the booked one first
TEST_FILE = "test.jsonl"
MAX_CANDIDATES = 10_000
CLICKS_AT_ONCE = 1024


@takes(BookingEvaluation)
def evaluate_bookings(log: Any, options: BookingEvaluation) -> Scores:
    """Hold out booked sessions, train on the rest, and rank each booking by the clicks before it.

    It is ranked among all items, and among unclicked listings of its region. `log` is as for `embed_sessions`.
    """
    sessions = read_sessions(log, workers=options.workers, **options.keywords(SessionReading))
    return with_split_by_time(partial(_evaluate, sessions), options, sessions.dated)


@takes(BookingScoring)
def score_bookings(model: Source | Embedding, test: Source, options: BookingScoring) -> Scores:
    """Score on lines like `{"clicks": [...], "candidates": [booked, ...]}`, in a file or in a folder's test.jsonl.

    A listing that the model lacks has a vector of zeros, and ties count against the booked one.
    """
    model = as_model(model)
    number_of: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = array("i")
    ends = [0]
    for keys in _read_lists(Path(test, TEST_FILE) if Path(test).is_dir() else test):
        numbers.extend(map(number_of.__getitem__, keys))
        ends.append(len(numbers))
    listings = rows_in(model, Keys(list(number_of)), "test's listings")
    rows = listings[numbers]
    parts = [rows[start:stop] for start, stop in pairwise(ends)]
    cases = [case for case in zip(parts[::2], parts[1::2], strict=True) if len(case[0])]
    if not cases:
        raise InputError(f"{input_name(test)} holds no clicks")
    scores = _mean_ranks(model, cases, model.counts) | {"missing": int(np.count_nonzero(listings < 0))}
    if isinstance(model, Listings):
        visits = [np.append(clicks, candidates[0]) for clicks, candidates in cases]
        return scores | _among_all(model, visits, options)
    if options.repeats or options.k != BookingScoring.k:
        raise InputError("k= and repeats= are for the ranking among all items, which needs a model from `sessions`")
    return scores


def split_sessions(
    sessions: Sessions, *, held_out: float = HELD_OUT, seed: int = SEED, by_time: bool = False
) -> tuple[Sessions, Sessions]:
    """Training sessions, and a share of those where a click comes before a booking: any, or the latest."""
    check_number("held_out", held_out, 0.0001, 0.99)
    usable = _booked_after_a_click(sessions)
    if usable.sum() < 2:
        raise InputError(
            f"{usable.sum()} sessions have a click and then a booking; name the bookings' event with book="
        )
    if by_time:
        hidden = sessions.starts > time_of_cut(sessions.starts[usable], held_out)
        if hidden.all():
            raise TooLittleToTest("all booked sessions began at the same time; try split='random'")
    else:
        hidden = np.zeros(len(sessions), bool)
        hidden[np.flatnonzero(usable)[two_parts(int(usable.sum()), seed, held_out)[0]]] = True
    return sessions.take(~hidden), sessions.take(hidden & usable)


def _booked_after_a_click(sessions: Sessions) -> np.ndarray:
    return (sessions.booked >= 0) & (np.diff(sessions.offsets) > 1)


def _evaluate(sessions: Sessions, options: BookingEvaluation) -> Scores:
    name = split_name(options, "random")
    Console(options.verbose).say(f"Testing ({name} split) on {sessions.summary()}")
    if name == "test":
        train, later = with_test_log(sessions, options)
        test = later.take(_booked_after_a_click(later))
        if not len(test):
            raise InputError("no session of the test log has a click and then a booking")
    else:
        share = options.held_out or HELD_OUT
        train, test = split_sessions(sessions, held_out=share, seed=options.seed, by_time=name == "time")
    model = trained_apart(train, test, name, options)
    rows = rows_in(model, train.keys, "log's items")
    visits = np.split(rows[test.rows], test.offsets[1:-1])
    cases = list(_drawn_cases(model, visits, options.candidates, generator(options.seed)))
    if not cases:
        raise TooLittleToTest("no test session has a booking, a click and a rival that training has met; add events")
    scores = _mean_ranks(model, cases, np.bincount(rows[train.rows], minlength=len(model)))
    return scores | _among_all(model, visits, options) | {"split": name, "left_out": len(test) - len(cases)}


def _among_all(model: Listings, visits: list[np.ndarray], options: BookingScoring) -> Scores:
    """The scores of the bookings among all items. Each visit has the rows of its clicks and then of its booking."""
    is_known = np.append(task_of(model).candidates, False)  # the last is for row -1
    asked = []
    for visit in visits:
        clicks = visit[:-1][is_known[visit[:-1]]]
        if not options.repeats:
            clicks = clicks[clicks != visit[-1]]
        if len(clicks) and is_known[visit[-1]]:
            asked.append(np.append(clicks, visit[-1]))
    if not asked:
        return {}
    offsets = np.cumsum([0, *map(len, asked)])
    histories = Histories(offsets, np.concatenate(asked), len(model))
    bookings = generator(SEED).permutation(offsets[1:] - 1)[:MOST_CLICKS]
    test = click_test(model, histories, bookings, options.k, options.repeats)
    return test.report_of_counter() | {"scored": len(test.askers)}


def _drawn_cases(
    model: Embedding, visits: list[np.ndarray], candidates: int, rng: np.random.Generator
) -> Iterator[Case]:
    """Only listings that have a vector take part."""
    usable = model.trained
    regions = np.zeros(len(model), int)
    if model.regions is not None:
        regions = codes_of(model.regions) + 1
    members = np.flatnonzero(usable)[np.argsort(regions[usable], kind="stable")]
    bounds = np.searchsorted(regions[members], np.arange(regions.max() + 2))
    for visit in visits:
        booked = visit[-1]
        clicks = visit[usable[visit] & (visit != booked)]  # a click on the booked listing would give it away
        if not usable[booked] or not len(clicks):
            continue
        pool = members[bounds[regions[booked]] : bounds[regions[booked] + 1]]
        drawn = rng.choice(pool, min(len(pool), candidates + len(visit)), replace=False)
        rivals = drawn[~np.isin(drawn, visit)][: candidates - 1]
        if len(rivals):
            yield clicks, np.append(booked, rivals)


def _read_lists(path: Source) -> Iterator[Iterable[str]]:
    """Each line's clicks, then its candidates."""
    number = 0
    for number, line in numbered_lines(path):
        try:
            case = json.loads(line)
            lists = case["clicks"], case["candidates"]
        except (ValueError, TypeError, KeyError, RecursionError):
            lists = None, None
        if not all(isinstance(keys, list) for keys in lists) or not 2 <= len(lists[1]) <= MAX_CANDIDATES:
            raise InputError(
                f'{input_name(path)}, line {number}: expected {{"clicks": [...], "candidates": [booked, ...]}} '
                f"with 2 to {MAX_CANDIDATES:,} candidates"
            )
        yield from (map(str, keys) for keys in lists)
    if not number:
        raise InputError(f"{input_name(path)} is empty")


def _mean_ranks(model: Embedding, cases: list[Case], counts: np.ndarray | None) -> Scores:
    """The booking's mean rank among its candidates, by cosine to each click and by these counts."""
    table = np.pad(units(model.vectors), ((0, 1), (0, 0)))  # row -1 is zeros
    total = 0
    for clicks, candidates in cases:
        rivals = table.take(candidates, axis=0)
        for start in range(0, len(clicks), CLICKS_AT_ONCE):
            cosines = rivals.dot(table.take(clicks[start : start + CLICKS_AT_ONCE], axis=0).T)
            total += int(np.count_nonzero(cosines >= cosines[0]))
    weights, sizes = np.array([(len(clicks), len(candidates)) for clicks, candidates in cases]).T
    offered = np.concatenate([candidates for _, candidates in cases])
    firsts = sizes.cumsum() - sizes

    def by_count(counts: np.ndarray) -> float:
        """Ties are broken by chance here, so equal counts give a random order."""
        signs = np.sign(counts[offered] - counts[offered[firsts]].repeat(sizes))
        return float(np.average((np.add.reduceat(signs, firsts) + sizes + 1) / 2, weights=weights))

    chance = by_count(np.zeros(len(model) + 1))
    baseline = {"name": "random order", "mean_rank": chance}
    if counts is not None:
        baseline = {"name": "most popular listings", "mean_rank": by_count(np.append(counts, 0))}
    return {
        "mean_rank": total / int(weights.sum()),
        "baseline": baseline,
        "random_rank": chance,
        "sessions": len(cases),
        "clicks": int(weights.sum()),
    }
