"""Word vectors beside gensim's, on Wikipedia text. --scale 2 adds CBOW, and gensim's fastText."""

import gzip
import re
import shutil

import numpy as np

TESTS = ["questions-words.txt", "wordsim353.tsv", "simlex999.txt", "rare_words.tsv"]
# Each writes its own words, commonest first, and then those of the tests that it can make a vector for.
OURS = """
import graphembed as ge
ge.embed_words([["to", "compile"]] * 9, workers=1, cbow=args["options"].get("cbow"))
start = time.process_time()
model = ge.embed_words(args["corpus"], workers=1, seed=args["seed"], **args["options"])
seconds = time.process_time() - start
model.vectors_for([*model, *Path(args["asked"]).read_text().split()]).save(args["out"])
report(seconds=seconds)
"""
GENSIM = """
from gensim import models
start = time.process_time()
train = getattr(models, args["options"].pop("model"))
vectors = train(corpus_file=args["corpus"], workers=1, seed=args["seed"], **args["options"]).wv
seconds = time.process_time() - start
words = [*vectors.index_to_key, *(word for word in Path(args["asked"]).read_text().split() if word in vectors)]
vectors.vectors_for_all(words).save_word2vec_format(args["out"], binary=True)
report(seconds=seconds)
"""
EQUAL = {"negative": 5, "sample": 1e-4, "min_count": 5, "epochs": 3}
OURS_EQUAL = EQUAL | {"dimensions": 128, "window_size": 5}
GENSIM_EQUAL = EQUAL | {"vector_size": 128, "window": 5, "alpha": 0.05, "sg": 1, "model": "Word2Vec"}


def run(bench):
    text = bench.work / "enwiki.txt"
    with gzip.open(bench.data / "enwiki" / "enwiki_tokens.txt.gz") as packed, text.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    rated = " ".join((bench.data / "word_eval" / test).read_text().lower() for test in TESTS[1:])
    (bench.work / "asked.txt").write_text("\n".join(sorted(set(re.findall("[a-z-]+", rated)))))
    runs = [("defaults", text, None, {}), ("--subwords", text, None, {"subwords": True})]
    runs += [
        ("skip-gram, equal settings", text, "gensim", GENSIM_EQUAL),
        ("skip-gram, equal settings", text, None, OURS_EQUAL),
    ]
    if bench.scale > 1:
        runs += [
            ("CBOW, equal settings", text, "gensim", GENSIM_EQUAL | {"sg": 0}),
            ("CBOW, equal settings", text, None, OURS_EQUAL | {"cbow": True}),
            ("fastText, 3 epochs", text, "gensim", GENSIM_EQUAL | {"model": "FastText"}),
        ]
    header = ["run", "tool", "CPU s", "analogy", "WS-353", "SimLex", "rare words", "rare pairs scored"]
    bench.table(f"Words, enwiki: mean ± sd of {bench.seeds} seeds", header, (row(bench, *each) for each in runs))


def row(bench, name, corpus, peer, options):
    files = {"corpus": corpus, "asked": bench.work / "asked.txt", "out": bench.work / "words.bin"}
    tests = [bench.data / "word_eval" / test for test in TESTS]
    seconds = []
    figures = []
    for seed in range(bench.seeds):
        seconds.append(bench.script(GENSIM if peer else OURS, peer, options=options, seed=seed, **files)["seconds"])
        scores = bench.evaluate("words", files["out"], *tests)
        figures.append([scores[test] for test in ("analogy", "wordsim353", "simlex999", "rare_words")])
    cells = (f"{np.mean(each):.3f} ± {np.std(each, ddof=1):.3f}" for each in np.transpose(figures))
    return name, peer or "graphembed", f"{np.median(seconds):.1f}", *cells, f"{scores['rare_words_pairs']:,}"
