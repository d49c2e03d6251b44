"""Equal work beside gensim: the same walks, every pair, and the node2vec paper's window, negatives and dimensions.

gensim takes several minutes, and `--scale 2` or more adds a graph on which it takes twenty. `--release` adds that
checkout.
"""

from statistics import geometric_mean, median

from graphs import EDGES

GRAPHS, LARGE = ["blogcatalog", "ppi", "pubmed", "github_musae"], ["gowalla_friends"]
# The time covers training alone, on walks that are already in a file and counted.
GENSIM = """
from gensim.models import Word2Vec
model = Word2Vec(workers=args["workers"], vector_size=128, window=10, negative=5, sg=1, min_count=1, seed=1)
model.build_vocab(corpus_file=args["corpus"])
start, cpu = time.perf_counter(), time.process_time()
model.train(corpus_file=args["corpus"], total_words=model.corpus_total_words, epochs=1)
report(seconds=time.perf_counter() - start, cpu=time.process_time() - cpu)
"""
# The time also covers making the walks, counting them, filling the tables and adding them up.
OURS = """
sys.path[:0] = args["checkout"]
import graphembed as ge
ge.train(ge.random_walks([(0, 1)]))
walks, runs = ge.random_walks(args["edges"], seed=1), []
for _ in range(3):
    start, cpu = time.perf_counter(), time.process_time()
    ge.train(walks, workers=args["workers"], dimensions=128, window_size=10, negative=5, pair_share=1, seed=1)
    runs.append((time.perf_counter() - start, time.process_time() - cpu))
report(runs=runs)
"""


def run(bench):
    header = ["graph", "gensim s", "ours s", "times as fast", "by CPU time"]
    header += ["the release's times as fast"] * bool(bench.release)
    bench.table(f"Equal work on {bench.workers} threads; ours is a median of three", header, rows(bench))


def rows(bench):
    ratios, corpus = [], bench.work / "walks.txt"
    for name in GRAPHS + LARGE * (bench.scale >= 2):
        edges = bench.data / EDGES[name]
        bench.graphembed("walks", edges, "-o", corpus, "--seed", 1)
        peer = bench.script(GENSIM, "gensim", corpus=corpus)
        seconds, cpu = ours(bench, edges)
        before = [peer["seconds"] / ours(bench, edges, bench.release)[0]] if bench.release else []
        ratios.append((peer["seconds"] / seconds, peer["cpu"] / cpu, *before))
        yield name, f"{peer['seconds']:.1f}", f"{seconds:.2f}", *(f"{ratio:.1f}" for ratio in ratios[-1])
    yield "geometric mean", "", "", *(f"{geometric_mean(each):.1f}" for each in zip(*ratios, strict=True))


def ours(bench, edges, *checkout):
    runs = bench.script(OURS, edges=edges, checkout=checkout)["runs"]
    return [median(each) for each in zip(*runs, strict=True)]
