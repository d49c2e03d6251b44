"""Equal work beside gensim: the same walks, every pair, and the node2vec paper's window, negatives and dimensions.

By default each graph gets about 1.5M tokens. `--scale 2` or more runs the paper's 10 walks a node, which takes gensim
half an hour.
"""

from statistics import geometric_mean, median

from graphs import EDGES

import graphembed as ge

GRAPHS, LARGE = ["blogcatalog", "ppi", "pubmed", "github_musae"], ["gowalla_friends"]
TOKENS, PAPER_WALKS, WALK_LENGTH = 1.5e6, 10, 80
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
import graphembed as ge
ge.train(ge.random_walks([(0, 1)]))
walks, runs = ge.random_walks(args["edges"], seed=1, **args["walking"]), []
for _ in range(3):
    start, cpu = time.perf_counter(), time.process_time()
    ge.train(walks, workers=args["workers"], dimensions=128, window_size=10, negative=5, seed=1)
    runs.append((time.perf_counter() - start, time.process_time() - cpu))
report(runs=runs)
"""


def run(bench):
    header = ["graph", "walks a node", "gensim s", "ours s", "times as fast", "by CPU time"]
    bench.table(f"Equal work on {bench.workers} threads; ours is a median of three", header, rows(bench))


def rows(bench):
    ratios, corpus, whole = [], bench.work / "walks.txt", bench.scale >= 2
    for name in GRAPHS + LARGE * whole:
        graph = ge.read_graph(edges := bench.data / EDGES[name])
        walks = PAPER_WALKS if whole else max(1, round(TOKENS / WALK_LENGTH / len(graph)))
        walking = {"num_walks": walks, "walk_length": WALK_LENGTH}
        with corpus.open("w") as file:
            file.writelines(" ".join(map(str, walk)) + "\n" for walk in ge.random_walks(graph, seed=1, **walking))
        peer = bench.script(GENSIM, "gensim", corpus=corpus)
        seconds, cpu = map(median, zip(*bench.script(OURS, edges=edges, walking=walking)["runs"], strict=True))
        ratios.append((peer["seconds"] / seconds, peer["cpu"] / cpu))
        yield name, walks, f"{peer['seconds']:.1f}", f"{seconds:.2f}", *(f"{ratio:.1f}" for ratio in ratios[-1])
    yield "geometric mean", "", "", "", *(f"{geometric_mean(each):.1f}" for each in zip(*ratios, strict=True))
