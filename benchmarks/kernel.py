"""Equal work beside gensim: the same walks, every pair, and the node2vec paper's window, negatives and dimensions.

gensim takes several minutes, so it runs once on each graph.
"""

from statistics import geometric_mean, mean

import numpy as np
from graphs import EDGES, LABELS

import graphembed as ge

GRAPHS = ["blogcatalog", "ppi", "pubmed", "github_musae"]
# The time covers training alone, on walks that are already in a file and counted.
GENSIM = """
from gensim.models import Word2Vec
model = Word2Vec(workers=args["workers"], vector_size=128, window=10, negative=5, sg=1, min_count=1, seed=1)
model.build_vocab(corpus_file=args["corpus"])
start, cpu = time.perf_counter(), time.process_time()
model.train(corpus_file=args["corpus"], total_words=model.corpus_total_words, epochs=1)
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
model.wv.save_word2vec_format(args["out"], binary=True)
report(seconds=seconds, cpu=cpu)
"""
# The time also covers making the walks, counting them, filling the tables and adding them up.
OURS = """
import graphembed as ge
ge.train(ge.random_walks([(0, 1)]))
walks = ge.random_walks(args["edges"], seed=1)
equal = {"dimensions": 128, "window_size": 10, "negative": 5, "pair_share": 1}
runs = []
for seed in range(args["seeds"]):
    start, cpu = time.perf_counter(), time.process_time()
    model = ge.train(walks, workers=args["workers"], seed=seed, **equal)
    runs.append((time.perf_counter() - start, time.process_time() - cpu))
    model.save(f"{args['out']}-{seed}.bin")
report(runs=runs)
"""
_gensim_runs = {}  # by graph, since the suite `peers` needs them too


def run(bench):
    header = ["graph", "gensim, s", "ours, s", "times as fast", "by CPU time", "gensim's F1", "our F1"]
    bench.table(f"Equal work on {bench.workers} threads", header, rows(bench))


def rows(bench):
    ratios = []
    for name in GRAPHS:
        peer = gensim_run(bench, name)
        out = bench.work / "kernel"
        runs = bench.script(OURS, edges=bench.data / EDGES[name], seeds=bench.seeds, out=out)["runs"]
        seconds, cpu = np.median(runs, axis=0)
        f1 = mean(micro_f1(bench, name, f"{out}-{seed}.bin") for seed in range(bench.seeds))
        ratios.append([peer["seconds"] / seconds, peer["cpu"] / cpu])
        speeds = (f"{ratio:.1f}" for ratio in ratios[-1])
        yield name, f"{peer['seconds']:.1f}", f"{seconds:.2f}", *speeds, f"{peer['f1']:.3f}", f"{f1:.3f}"
    yield "geometric mean", "", "", *(f"{geometric_mean(each):.1f}" for each in np.transpose(ratios)), "", ""


def gensim_run(bench, name):
    """Its `seconds`, `cpu` seconds and `f1`."""
    if name not in _gensim_runs:
        graph = ge.read_graph(bench.data / EDGES[name])
        walks = ge.random_walks(graph, seed=1)
        rows = walks.take(walks.shuffled(0, len(walks))).rows.reshape(-1, walks.options.walk_length)
        corpus = bench.work / "walks.txt"
        out = bench.work / "gensim.bin"
        np.savetxt(corpus, np.array(list(graph.keys))[rows], "%s")
        took = bench.script(GENSIM, "gensim", corpus=corpus, out=out)
        _gensim_runs[name] = took | {"f1": micro_f1(bench, name, out)}
    return _gensim_runs[name]


def micro_f1(bench, name, vectors):
    return ge.evaluate_nodes(vectors, bench.data / LABELS[name])["micro_f1"]
