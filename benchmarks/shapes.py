"""Queries on simulated data of awkward shapes: very many items, very few, and a star."""

import time

import numpy as np
import pandas as pd
from harness import median_milliseconds

import graphembed as ge

MANY_ITEMS, THEIR_USERS, THEIR_EVENTS = 400_000, 100_000, 2_000_000
GENRES, BRANDS = 200, 20
LONG_HISTORY = 100_000
FEW_ITEMS, THEIR_GROWING_USERS = 50, (250_000, 1_000_000)
LEAVES = (20_000, 80_000)
FILTERS = ["brand!=b0", "price<60"]


def run(bench):
    bench.table(f"One query among {MANY_ITEMS:,} items", ["query", "median ms"], among_many(bench))
    header = ["data", "askers", "seconds", "ms for each"]
    bench.table("`recommend_all`", header, for_all(bench))


def among_many(bench):
    """Every item has an event, and the last user has very many."""
    rng = np.random.default_rng(0)
    users = rng.integers(THEIR_USERS, size=THEIR_EVENTS)
    ranks = (MANY_ITEMS // GENRES * rng.random(THEIR_EVENTS) ** 3).astype(int)
    items = ranks * GENRES + users % GENRES
    items[:MANY_ITEMS] = np.arange(MANY_ITEMS)
    users[:LONG_HISTORY] = THEIR_USERS
    log = pd.DataFrame({"user": users, "item": items, "time": 1_600_000_000 + rng.integers(10**7, size=THEIR_EVENTS)})
    brands = [f"b{brand}" for brand in rng.integers(BRANDS, size=MANY_ITEMS)]
    attributes = pd.DataFrame({"item": range(MANY_ITEMS), "brand": brands, "price": rng.integers(100, size=MANY_ITEMS)})
    path = bench.work / "many.arrow"
    ge.embed_items(log, attributes=attributes, output=path, workers=bench.workers)
    model = ge.load(path)
    askers = range(200)
    queries = {
        "the first after loading": (askers[:1], {}),
        "plain": (askers, {}),
        "with two filters": (askers, {"where": FILTERS}),
        "approximate": (askers, {"approximate": True}),
        f"a user with {LONG_HISTORY:,} items": ([THEIR_USERS] * 9, {}),
    }
    for name, (who, rules) in queries.items():
        milliseconds = median_milliseconds(lambda user, rules=rules: model.recommend(user, **rules), who)
        yield name, f"{milliseconds:,.1f}"


def for_all(bench):
    def row(name, model):
        start = time.perf_counter()
        askers = sum(1 for _ in model.recommend_all())
        seconds = time.perf_counter() - start
        return name, f"{askers:,}", f"{seconds:.1f}", f"{1000 * seconds / askers:.3f}"

    rng = np.random.default_rng(0)
    for users in THEIR_GROWING_USERS:
        items = (FEW_ITEMS * rng.random(3 * users) ** 2).astype(int)
        log = pd.DataFrame({"user": np.arange(users).repeat(3), "item": items})
        yield row(f"{FEW_ITEMS} items", ge.embed_items(log, workers=bench.workers))
    for leaves in LEAVES:
        edges = np.column_stack([np.zeros(leaves, int), 1 + np.arange(leaves)])
        yield row("a star", ge.embed_nodes(edges, workers=bench.workers))
