"""Word vectors beside gensim's, on Wikipedia text."""

import gzip
import shutil
from itertools import islice

from graphs import GENSIM

TESTS = ["questions-words.txt", "wordsim353.tsv", "simlex999.txt"]
OURS = """
import graphembed as ge
model = ge.embed_words(args["corpus"], output=args["out"], workers=args["workers"], **args["options"])
report(seconds=model.report["seconds"], held_mb=(2 * model.vectors.nbytes + 4 * int(model.counts.sum())) / 2**20)
"""
EQUAL = {"dimensions": 128, "window_size": 5, "negative": 5, "sample": 1e-4, "min_count": 5, "epochs": 3}
GENSIM_EQUAL = {
    "vector_size": 128,
    "window": 5,
    "negative": 5,
    "sample": 1e-4,
    "min_count": 5,
    "epochs": 3,
    "alpha": 0.05,
}
SMALL_LINES = 8800  # about a million tokens


def run(bench):
    text, small = bench.work / "enwiki.txt", bench.work / "enwiki-small.txt"
    with gzip.open(bench.data / "enwiki" / "enwiki_tokens.txt.gz") as packed, text.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    with text.open("rb") as lines:
        small.write_bytes(b"".join(islice(lines, SMALL_LINES)))
    bench.graphembed("words", small, "-o", bench.work / "warm.arrow", "--epochs", 1)
    runs = [
        ("skip-gram, equal settings", text, "gensim", GENSIM_EQUAL | {"sg": 1}),
        ("skip-gram, equal settings", text, None, EQUAL),
        ("defaults", text, None, {}),
        ("CBOW, equal settings", text, "gensim", GENSIM_EQUAL),
        ("CBOW, equal settings", text, None, EQUAL | {"cbow": True}),
        ("1M tokens, defaults", small, "gensim", {}),
        ("1M tokens, default skip-gram", small, "gensim", {"sg": 1}),
        ("1M tokens, defaults", small, None, {}),
    ]
    header = ["run", "tool", "training s", "whole s", "analogy", "WS-353", "SimLex", "MB over tables + tokens"]
    bench.table("Words, enwiki", header, (row(bench, number, *run) for number, run in enumerate(runs)))


def row(bench, number, name, corpus, peer, options):
    out = bench.work / f"words-{number}.vec"
    run = bench.script(GENSIM if peer else OURS, peer, corpus=corpus, out=out, options=options)
    scores = bench.evaluate("words", out, *(bench.data / "word_eval" / test for test in TESTS))
    cells = (f"{scores[test]:.3f}" for test in ("analogy", "wordsim353", "simlex999"))
    memory = "" if peer else f"{run['peak_mb'] - run['held_mb']:.0f}"
    return name, peer or "graphembed", f"{run['seconds']:.1f}", f"{run['wall']:.1f}", *cells, memory
