"""Recommendation: recall and NDCG among the first k of all items, as in the LightGCN paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphembed.evaluation.common import (
    Scores,
    is_model_file,
    pair_codes,
    pair_rows,
    places_in,
    refuse_leak,
    refuse_unused,
    rows_in,
    two_parts,
)
from graphembed.model.embedding import Embedding
from graphembed.model.loading import as_model
from graphembed.model.recommender import Recommender
from graphembed.model.search import places_in_runs, top_k
from graphembed.options.evaluation import (
    HELD_OUT,
    LOG_SPLITS,
    LogSplitting,
    RecEvaluation,
    RecScoring,
)
from graphembed.options.items import ItemOptions
from graphembed.options.reading import InteractionReading
from graphembed.readers.interactions import Interactions, read_interactions
from graphembed.readers.log_columns import ITEM, USER
from graphembed.recipes.items import embed_items
from graphembed.tables.table import read_table
from walks.support.console import Console
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.options import takes

NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Trial:
    """Training and test pairs of user and item under one numbering, as ascending codes."""

    users: Keys
    items: Keys
    seen: np.ndarray
    wanted: np.ndarray

    @classmethod
    def of(cls, train: Interactions, test: Interactions) -> "Trial":
        users, user_rows = train.users.union(test.users, as_text=True)
        items, item_rows = train.items.union(test.items, as_text=True)
        if user_rows.min() >= len(train.users):
            raise InputError(f"no user of the test log, such as {test.users[0]!r}, is in the training log")
        wanted = pair_codes(user_rows[test.user_rows], item_rows[test.item_rows])
        return cls(users, items, np.unique(pair_codes(train.user_rows, train.item_rows)), np.unique(wanted))


@takes(RecEvaluation)
def evaluate_recs(log: Any, options: RecEvaluation) -> Scores:
    """Train on part of the log and score on the rest, or on all of it and score on the log `test`."""
    reading, test = options.keywords(InteractionReading), options.test
    train = read_interactions(log, **reading)
    if test is None:
        Console(options.verbose).say(f"Holding out some of {train.summary()}")
        train, test = split_log(train, **options.keywords(LogSplitting, without=InteractionReading))
    else:
        refuse_unused({"split": options.split, "held_out": options.held_out}, "test= gives the split")
    trial = Trial.of(train, read_interactions(test, **reading))
    model = embed_items(train, **options.keywords(ItemOptions, without=InteractionReading))
    return _scores(trial, *_model_offers(model, trial, options.k), options.k)


@takes(RecScoring)
def score_recs(subject: Any, train: Any, test: Any, options: RecScoring) -> Scores:
    """Score a model, or a table of user and item with each user's best first, over every user in `test`.

    Another tool's vectors need keys like `user:1` and `item:1`, and rank by inner product.
    """
    k, reading = options.k, options.keywords(InteractionReading)
    trial = Trial.of(read_interactions(train, **reading), read_interactions(test, **reading))
    if isinstance(subject, Embedding) or is_model_file(subject):
        return _scores(trial, *_model_offers(as_model(subject), trial, k), k)
    return _scores(trial, *_listed_offers(subject, trial), k)


@takes(LogSplitting)
def split_log(log: Any, options: LogSplitting) -> tuple[Interactions, Interactions]:
    """Training and test events. No pair of user and item is in both, and every test user has training events.

    "random", the default, holds out a share of the pairs, and "time" the share that began last. "last" holds out each
    user's last new item. Under "time" and "last", nothing a user did after a held-out event is trained on.
    """
    split, held_out, seed = options.split or LOG_SPLITS[0], options.held_out, options.seed
    if split not in LOG_SPLITS:
        raise InputError(f"split must be one of {', '.join(LOG_SPLITS)}, not {split!r}")
    if split == "last":
        refuse_unused({"held_out": held_out}, "each user's last item is held out")
    share = HELD_OUT if held_out is None else held_out
    log = read_interactions(log, **options.keywords(InteractionReading))
    pairs, pair_of = np.unique(pair_codes(log.user_rows, log.item_rows), return_inverse=True)
    hidden, known = np.zeros(len(pairs), bool), np.ones(len(log), bool)
    if split == "random":
        hidden[two_parts(len(pairs), seed, share)[0]] = True
    elif log.times is None:
        raise InputError(f"split={split!r} needs the time of each event; name its column with time=")
    else:
        began = np.full(len(pairs), np.inf)
        np.minimum.at(began, pair_of, log.times)
        if split == "time":
            cut = np.quantile(began, 1 - share, method="higher")
            hidden, known = began >= cut, log.times < cut
        else:
            owners = pair_rows(pairs)[0]
            # Ties are broken by chance, since the order of rows may follow an item's popularity.
            order = np.lexsort((np.concatenate(two_parts(len(pairs), seed)), began, owners))
            lasts = order[np.append(np.diff(owners[order]) > 0, True)]
            hidden[lasts[np.bincount(owners)[owners[lasts]] > 1]] = True
            ends = np.full(len(log.users), np.inf)
            ends[owners[hidden]] = began[hidden]
            known = log.times <= ends[log.user_rows]
    train = log.select(known & ~hidden[pair_of])
    test = log.select(hidden[pair_of] & np.isin(log.user_rows, train.user_rows))
    if not len(test):
        raise InputError(f"split={split!r} leaves no user with both training and test items; try another split=")
    return train, test


def _model_offers(model: Embedding, trial: Trial, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that the model offers, and the place of each in its user's list."""
    if not {"user", "item"} <= set(model.keys.kind_names):
        raise InputError("the model has no users and items: train it with `items`, or give keys like user:1 and item:1")
    if isinstance(model, Recommender):
        users, items = pair_rows(trial.wanted[places_in(trial.seen, trial.wanted) < 0])
        ends = model.keys.find_text(trial.users, "user")[users], model.keys.find_text(trial.items, "item")[items]
        refuse_leak(model, *ends, "the training log")
        model = model.for_serving()
    user_rows, item_rows = rows_in(model, trial.users, "users", "user"), rows_in(model, trial.items, "items", "item")
    users = np.unique(pair_rows(trial.wanted)[0])
    users = users[user_rows[users] >= 0]
    owners, owned = pair_rows(trial.seen)
    asked = places_in(users, owners) >= 0
    excluded = np.append(np.searchsorted(owners[asked], users), asked.sum()), item_rows[owned[asked]]
    found, _ = top_k(
        model.vectors[user_rows[users]], model.vectors, k, among=model.keys.is_kind("item"), excluded=excluded
    )
    item_of = np.full(len(model) + 1, -1)
    item_of[item_rows[item_rows >= 0]] = np.flatnonzero(item_rows >= 0)
    at, places = np.nonzero(item_of[found] >= 0)
    return pair_codes(users[at], item_of[found[at, places]]), places


def _listed_offers(listing: Any, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    table = read_table(listing, roles=[USER, ITEM])
    (users, (user_of,)), (items, (item_of,)) = map(table.keys, table.require(USER, ITEM, spare=2))
    user_rows, item_rows = trial.users.union(users, as_text=True)[1], trial.items.union(items, as_text=True)[1]
    if user_rows.min() >= len(trial.users) or item_rows.min() >= len(trial.items):
        raise table.error(0, f"{users[0]!r} and {items[0]!r} are not a user and an item of the logs, nor is any row")
    offers = pair_codes(user_rows[user_of], item_rows[item_of])
    again = np.ones(len(offers), bool)
    again[np.unique(offers, return_index=True)[1]] = False
    if (faulty := again | (places_in(trial.seen, offers) >= 0)).any():
        row = int(faulty.argmax())
        fault = "twice" if again[row] else "but has it in the training log; leave such items out"
        raise table.error(row, f"the user {users[user_of[row]]!r} is offered {items[item_of[row]]!r} {fault}")
    order = np.argsort(user_of, kind="stable")
    return offers[order], places_in_runs(user_of[order])


def _popular_places(trial: Trial) -> np.ndarray:
    """Each wanted item's place among all items by number of users, less the user's own that stand before it."""
    (owners, owned), (users, items) = pair_rows(trial.seen), pair_rows(trial.wanted)
    fans = np.bincount(owned, minlength=len(trial.items))
    place = np.argsort(np.argsort(-fans, kind="stable"))
    ahead = np.searchsorted(np.sort(pair_codes(owners, place[owned])), pair_codes(users, place[items]))
    offered = (fans[items] > 0) & (places_in(trial.seen, trial.wanted) < 0)
    return np.where(offered, place[items] - (ahead - np.searchsorted(owners, users)), NEVER)


def _scores(trial: Trial, offers: np.ndarray, places: np.ndarray, k: int) -> Scores:
    hits = places_in(trial.wanted, offers)
    found = np.full(len(trial.wanted), NEVER)
    found[hits[hits >= 0]] = places[hits >= 0]
    users, user_of, wanted = np.unique(pair_rows(trial.wanted)[0], return_inverse=True, return_counts=True)

    def gain(places: np.ndarray) -> np.ndarray:
        return np.bincount(user_of, (places < k) / np.log2(places + 2.0))

    def metrics(places: np.ndarray) -> Scores:
        recall, ndcg = np.bincount(user_of, places < k) / wanted, gain(places) / gain(places_in_runs(user_of))
        return {"recall": float(recall.mean()), "ndcg": float(ndcg.mean())}

    return {
        **metrics(found),
        "baseline": {"name": "most popular items", **metrics(_popular_places(trial))},
        "k": k,
        "users": len(users),
        "test_pairs": len(trial.wanted),
        "missing": int(np.count_nonzero(~np.isin(users, pair_rows(offers)[0]))),
    }
