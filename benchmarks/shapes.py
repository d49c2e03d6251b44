"""Training beside gensim, on the same sequences, for simulated inputs and settings that are awkward for a kernel."""

import time
from dataclasses import asdict
from functools import partial

import numpy as np
from generated import power_law_communities
from graphs import GENSIM

import graphembed as ge
from graphembed.formats.sequences import write_sequences
from graphembed.recipes.sessions import RATE as SESSION_RATE
from walks.paths import Paths

HEADER = ["gensim s", "ours s", "times as fast", "gensim: nearest key in own group", "ours"]
USUAL = {"dimensions": 128, "window_size": 10, "negative": 5, "epochs": 1}
SEED, SCORED_KEYS = 0, 1000


def run(bench):
    bench.table("Training on awkward simulated inputs", ["input", *HEADER], inputs(bench))
    *edges, group_of = power_law_communities(2000, 8000, 20, seed=0)
    corpus = walks(*edges, num_walks=5, walk_length=40)
    header = ["setting", *HEADER]
    bench.table("Training at unusual settings, on a simulated graph", header, settings(bench, corpus, group_of))
    title = "Each loss on that graph, beside gensim's negative sampling (its hierarchical softmax for our full one)"
    bench.table(title, ["loss", *HEADER], losses(bench, corpus, group_of))


def inputs(bench):
    def row(name, data, group_of=None, **options):
        return compared(name, gensim(bench, data, group_of, options), ours(bench, data, group_of, options))

    rng, nodes = np.random.default_rng(0), np.arange(20_000)
    yield row("a star of 20,000 nodes", walks(0 * nodes[1:], nodes[1:], num_walks=1, walk_length=40))
    yield row("a path of 20,000 nodes", walks(nodes[:-1], nodes[1:], num_walks=2, walk_length=20), nodes // 20)

    first, second = np.triu_indices(1000, 1)
    weights = rng.exponential(np.where(first % 10 == second % 10, 3, 1))
    corpus = walks(first, second, weights, num_walks=5)
    yield row("a complete weighted graph of 1,000 nodes", corpus, np.arange(1000) % 10)

    nodes = np.arange(2 * max(int(1e6 * bench.scale), 1000))
    corpus = walks(nodes[::2], nodes[1::2], num_walks=1, walk_length=2)
    yield row(f"{len(nodes) // 2:,} separate edges, 16 dimensions", corpus, dimensions=16)

    items, groups, lengths = 2000, 20, rng.integers(2, 4, 500_000)
    topics = rng.integers(groups, size=len(lengths)).repeat(lengths)
    clicks = topics + groups * rng.integers(items // groups, size=len(topics))
    clicks = np.where(rng.random(len(clicks)) < 0.5, clicks, rng.integers(items, size=len(clicks)))
    corpus = Paths(ge.Keys(np.arange(items)), clicks.astype(np.int32), np.append(0, lengths.cumsum()))
    name = f"{len(lengths):,} sessions of 2 or 3 items, 32 dimensions, 3 epochs"
    yield row(name, corpus, np.arange(items) % groups, dimensions=32, epochs=3)


def settings(bench, corpus, group_of):
    for name, options in {
        "16 dimensions": {"dimensions": 16},
        "512 dimensions": {"dimensions": 512},
        "window 2": {"window_size": 2},
        "window 30": {"window_size": 30},
        "20 negatives": {"negative": 20},
        "CBOW, 5 epochs": {"cbow": True, "epochs": 5},
    }.items():
        yield compared(name, gensim(bench, corpus, group_of, options), ours(bench, corpus, group_of, options))


def losses(bench, corpus, group_of):
    """The further terms are given nothing about the planted groups."""
    rng, size = np.random.default_rng(0), len(group_of)
    plain, hierarchical = (gensim(bench, corpus, group_of, {}, **more) for more in ({}, {"hs": 1, "negative": 0}))
    for name, loss in {
        "negative sampling": "negative",
        "NCE": "nce",
        "full softmax": "softmax",
        "sampled softmax, 256 negatives": "sampled-softmax",
        "with a global context": [ge.GlobalContext((np.arange(len(corpus)) % size).tolist())],
        "with 5 explicit negatives": [ge.ExplicitNegatives(rng.integers(size, size=(len(corpus), 5)).tolist())],
        "with 5 group negatives": [ge.GroupNegatives(rng.integers(20, size=size))],
        "with a term in Python": [ge.CustomTerm(towards_the_start)],
    }.items():
        mine = ours(bench, corpus, group_of, {"loss": loss, "negative": None})
        yield compared(name, hierarchical if loss == "softmax" else plain, mine)


def towards_the_start(chunk, rng):
    starts = np.repeat(chunk.offsets[:-1], np.diff(chunk.offsets))
    positions = np.arange(len(starts))
    return positions, chunk.rows[starts], 1, 1 / (positions - starts + 1)


def walks(sources, targets, weights=None, **options):
    keys = ge.Keys(np.arange(max(sources.max(), targets.max()) + 1))
    return ge.random_walks(ge.Graph.from_edges(keys, sources, targets, weights), seed=SEED, **options)


def ours(bench, corpus, group_of, options):
    """The time includes making the walks, which gensim reads from a file."""
    options = USUAL | options | {"workers": bench.workers}
    if isinstance(corpus, Paths):
        train = partial(ge.train, corpus, learning_rate=SESSION_RATE)
    else:
        # A seed gives the very walks that gensim has, but would keep CBOW and the full softmax to one thread.
        seed = None if options.get("cbow") or options.get("loss") == "softmax" else SEED
        train = partial(ge.embed_nodes, corpus.graph, refine=False, seed=seed, **asdict(corpus.options))
    for _ in range(2):  # the first run may compile or load a kernel
        start = time.perf_counter()
        model = train(**options)
    return time.perf_counter() - start, score(model, group_of)


def gensim(bench, corpus, group_of, options, **its_own):
    options, path, out = USUAL | options, bench.work / "shapes.txt", bench.work / "shapes.bin"
    write_sequences(path, corpus)
    spelled = {"vector_size": options["dimensions"], "window": options["window_size"], "sg": int("cbow" not in options)}
    spelled |= {"negative": options["negative"], "epochs": options["epochs"], "min_count": 1, **its_own}
    return bench.script(GENSIM, "gensim", corpus=path, out=out, options=spelled)["seconds"], score(
        ge.load(out), group_of
    )


def score(model, group_of):
    if group_of is None:
        return ""
    asked = np.random.default_rng(0).choice(len(group_of), min(SCORED_KEYS, len(model)), replace=False)
    keys = model.keys.take(model.keys.find_text(asked))
    nearest = [int(ranking[0][0]) for ranking in model.similar_batch(keys, 1)]
    return f"{np.mean(group_of[asked] == group_of[nearest]):.3f}"


def compared(name, theirs, mine):
    return name, f"{theirs[0]:.2f}", f"{mine[0]:.2f}", f"{theirs[0] / mine[0]:.1f}", theirs[1], mine[1]
