"""CPU time and scores of every use as the workers grow, without a seed.

A run takes no more threads than there are cores. The last column lifts that limit, so that the engine schedules as it
would on 64 cores, though its threads still share the real ones.
"""

import gzip
import time
from functools import partial
from itertools import islice
from unittest.mock import patch

import graphembed as ge
from graphembed.engine import schedule

WORKERS, MANY_CORES, SENTENCES = (2, 16, 64), 64, 60_000


def run(bench):
    with gzip.open(bench.data / "enwiki/enwiki_tokens.txt.gz", "rt") as file:
        sentences = [line[:400] for line in islice(file, SENTENCES)]
    uses = {
        "nodes, pubmed": partial(ge.embed_nodes, bench.data / "pubmed/edges.txt"),
        "items, lastfm_hetrec": partial(ge.embed_items, bench.data / "lastfm_hetrec/user_artists.dat.gz"),
        "sessions, diginetica_next": partial(ge.embed_sessions, bench.data / "diginetica_next/train.tsv.gz", epochs=2),
        "words, part of enwiki": partial(ge.embed_words, sentences, epochs=2),
    }
    header = ["use", *(f"{count} workers" for count in WORKERS), f"{WORKERS[-1]}, as on {MANY_CORES} cores"]
    title = "CPU seconds of the whole call, with the held-out recall, or for words the last loss"
    bench.table(title, header, ([name, *cells(train)] for name, train in uses.items()))


def cells(train):
    train(workers=1, epochs=1, dimensions=1)  # loads the kernels
    for count in WORKERS:
        yield measured(train, count)
    with patch.object(schedule, "available_cores", lambda: MANY_CORES):
        yield measured(train, WORKERS[-1])


def measured(train, workers):
    start = time.process_time()
    report = train(workers=workers).report
    score = report["held_out"]["recall"] if report.get("held_out") else report["curve"][-1]
    return f"{time.process_time() - start:.1f} ({score:.3f})"
