"""The public graphs, and one training run on each side at the node2vec paper's settings."""

import numpy as np

import graphembed as ge

EDGES = {
    "blogcatalog": "blogcatalog/edges.txt",
    "ppi": "ppi/edges.txt",
    "pubmed": "pubmed/edges.txt",
    "github_musae": "github_musae/edges.csv.gz",
    "citeseer": "citeseer/edges.txt",
    "wikipedia_pos": "wikipedia_pos/edges.txt",
    "gowalla_friends": "gowalla_friends/gowalla.txt.gz",
    "ego_facebook": "ego_facebook/facebook_combined.txt.gz",
}
LABELS = {name: f"{name}/labels.txt" for name in ("blogcatalog", "ppi", "pubmed", "citeseer", "wikipedia_pos")}
LABELS["github_musae"] = "github_musae/target.csv.gz"
LONG_RUN, NEAREST = 20, 100

# The time covers making the walks, counting them, training and merging the tables.
OURS = """
import graphembed as ge
ge.embed_nodes([(0, 1, 1.0), (1, 2, 1.0)])
graph = ge.read_graph(args["edges"])
start, cpu = time.perf_counter(), time.process_time()
model = ge.embed_nodes(graph, workers=args["workers"], window_size=10, refine=False, **args["options"])
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
model.save(args["out"])
held = 2 * model.vectors.nbytes + graph.indptr.nbytes + graph.indices.nbytes
report(seconds=seconds, cpu=cpu, pair_share=model.report["pair_share"], held_mb=held / 2**20)
"""
# The time covers training alone, on walks that are already in a file and counted.
GENSIM = """
from gensim.models import Word2Vec
model = Word2Vec(workers=args["workers"], **args["options"])
began = time.perf_counter()
model.build_vocab(corpus_file=args["corpus"])
start = time.perf_counter()
model.train(corpus_file=args["corpus"], total_words=model.corpus_total_words, epochs=model.epochs)
seconds = time.perf_counter() - start
model.wv.save_word2vec_format(args["out"], binary=args["out"].endswith(".bin"))
report(seconds=seconds)
"""


def ours(bench, name, seed, workers=None, **options):
    out = bench.work / f"{name}-ours-{seed}-{options.get('pair_share')}.bin"
    more = {"workers": workers} if workers else {}
    return {"out": out} | bench.script(
        OURS, edges=bench.data / EDGES[name], out=out, options={"seed": seed, **options}, **more
    )


def median_run(bench, name, seed, workers=None, **options):
    """The middle one of three, whose vectors are the same; a run that takes long is not repeated."""
    runs = [ours(bench, name, seed, workers, **options)]
    if runs[0]["seconds"] < LONG_RUN:
        runs += [ours(bench, name, seed, workers, **options) for _ in range(2)]
    return sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def gensim(bench, name, seed, dimensions=128, num_walks=10):
    """On the very walks that `ours` makes from this seed."""
    corpus, out = bench.work / "walks.txt", bench.work / f"{name}-gensim-{seed}.emb"
    bench.graphembed("walks", bench.data / EDGES[name], "-o", corpus, "--seed", seed, "--num-walks", num_walks)
    options = {"vector_size": dimensions, "window": 10, "sg": 1, "min_count": 1, "epochs": 1, "seed": seed}
    return {"out": out} | bench.script(GENSIM, "gensim", corpus=corpus, out=out, options=options)


def f1(bench, name, vectors):
    scores = bench.evaluate("nodes", vectors, bench.data / LABELS[name])
    return scores["micro_f1"], scores["macro_f1"]


def score(bench, name, vectors):
    """Micro / macro F1. Without labels: of a node's nearest keys, as many as it has neighbours, the share that are."""
    if name in LABELS:
        return shown(f1(bench, name, vectors))
    graph, model = ge.read_graph(bench.data / EDGES[name]), ge.load(vectors)
    shares, nodes = [], np.random.default_rng(0).choice(np.flatnonzero(graph.degrees <= NEAREST), 5000, replace=False)
    for node, ranking in zip(nodes, model.similar_batch(graph.keys.take(nodes), NEAREST), strict=True):
        neighbours = set(graph.keys.take(graph.indices[graph.indptr[node] : graph.indptr[node + 1]]))
        shares.append(np.mean([key in neighbours for key, _ in ranking[: len(neighbours)]]))
    return shown([np.mean(shares)])


def shown(scores):
    return " / ".join(f"{score:.3f}" for score in scores)
