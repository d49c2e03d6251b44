"""Score against seconds, beside gensim, ProNE and FastRP. It draws the README's chart into the work folder.

gensim runs at the node2vec paper's settings, and its time is that of `train` alone. That takes several minutes.
"""

import time
from statistics import geometric_mean, median

import numpy as np
from factorising import fastrp, prone
from graphs import EDGES, LABELS

import graphembed as ge

CHART = "speed.svg"
GRAPHS = ("blogcatalog", "ppi", "pubmed", "github_musae")
OURS = {
    "--no-check --num-walks 1 --walk-length 5": {"check": False, "num_walks": 1, "walk_length": 5},
    "--no-check --num-walks 1": {"check": False, "num_walks": 1},
    "--no-check --num-walks 3": {"check": False, "num_walks": 3},
    "default": {},
}
PEERS = {"ProNE": prone, "FastRP": fastrp}
GENSIM = """
from gensim.models import Word2Vec
model = Word2Vec(workers=args["workers"], vector_size=128, window=10, negative=5, sg=1, min_count=1, seed=1)
model.build_vocab(corpus_file=args["corpus"])
start = time.perf_counter()
model.train(corpus_file=args["corpus"], total_words=model.corpus_total_words, epochs=1)
seconds = time.perf_counter() - start
model.wv.save_word2vec_format(args["out"], binary=True)
report(seconds=seconds)
"""


def run(bench):
    ge.embed_nodes([(0, 1), (1, 2)])
    results = {name: measured(bench, name) for name in GRAPHS}
    cells = ([name, *(f"{f1:.3f} in {seconds:.2f} s" for seconds, f1 in row.values())] for name, row in results.items())
    bench.table(f"Micro F1 and seconds on {bench.workers} threads", ["graph", *OURS, *PEERS, "gensim"], cells)
    bench.table("Times as fast to the peer's F1", ["graph", *PEERS, "gensim"], ratios(results))
    draw(results, bench.work / CHART)


def measured(bench, name):
    graph, labels = ge.read_graph(bench.data / EDGES[name]), bench.data / LABELS[name]

    def timed(repeats, function, *arguments, **options):
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            result = function(*arguments, **options)
            seconds.append(time.perf_counter() - start)
        return median(seconds), ge.evaluate_nodes(ge.Embedding(graph.keys, np.asarray(result)), labels)["micro_f1"]

    row = {flags: timed(3, ge.embed_nodes, graph, seed=0, workers=bench.workers, **OURS[flags]) for flags in OURS}
    row |= {peer: timed(3, PEERS[peer], graph.to_scipy()) for peer in PEERS}
    return row | {"gensim": gensim(bench, name, graph)}


def gensim(bench, name, graph):
    walks = ge.random_walks(graph, seed=1)
    corpus, out = bench.work / "walks.txt", bench.work / "gensim.bin"
    rows = walks.take(walks.shuffled(0, len(walks))).rows.reshape(-1, walks.options.walk_length)
    np.savetxt(corpus, np.array(list(graph.keys))[rows], "%s")
    seconds = bench.script(GENSIM, "gensim", corpus=corpus, out=out)["seconds"]
    return seconds, ge.evaluate_nodes(out, bench.data / LABELS[name])["micro_f1"]


def ratios(results):
    """By the quickest of our settings that scores at least as well, to three decimals."""
    table = []
    for name, row in results.items():
        peers = [row[peer] for peer in (*PEERS, "gensim")]
        ours = [(seconds, round(f1, 3)) for seconds, f1 in map(row.get, OURS)]
        table.append([max(took / seconds * (own >= round(f1, 3)) for seconds, own in ours) for took, f1 in peers])
        yield name, *(f"{ratio:.1f}" if ratio else "not reached" for ratio in table[-1])
    yield "geometric mean", *(f"{geometric_mean(each):.1f}" if all(each) else "" for each in zip(*table, strict=True))


def draw(results, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure((8, 2.9), layout="constrained")
    for axes, (name, row) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        axes.plot(*zip(*sorted(row[flags] for flags in OURS), strict=True), "o-", color="#1f5fa8", label="graphembed")
        for peer, marker, colour in zip((*PEERS, "gensim"), "s^D", ("#d9822b", "#3a9a5b", "#777777"), strict=True):
            axes.plot(*row[peer], marker, color=colour, label=peer)
        axes.set(title=name, xscale="log", xlabel="seconds")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xticks([0.1, 1, 10, 100])
        axes.margins(0.12)
    figure.axes[0].set_ylabel("micro F1")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": CHART}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
