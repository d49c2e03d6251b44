"""Score against seconds, beside gensim, ProNE and FastRP. It draws the README's chart into the work folder.

gensim's run is that of the suite `kernel`.
"""

import time
from functools import partial
from statistics import geometric_mean, mean, median

import numpy as np
from factorising import fastrp, prone
from graphs import EDGES, LABELS
from kernel import gensim_run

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


def run(bench):
    ge.embed_nodes([(0, 1), (1, 2)])
    results = {name: measured(bench, name) for name in GRAPHS}
    cells = ([name, *(f"{f1:.3f} in {seconds:.2f} s" for seconds, f1 in row.values())] for name, row in results.items())
    bench.table(f"Micro F1 and seconds on {bench.workers} threads", ["graph", *OURS, *PEERS, "gensim"], cells)
    bench.table("Times as fast to the peer's F1", ["graph", *PEERS, "gensim"], ratios(results))
    draw(results, bench.work / CHART)


def measured(bench, name):
    graph, labels = ge.read_graph(bench.data / EDGES[name]), bench.data / LABELS[name]

    def timed(function):
        """The median seconds and the mean score of `function(seed)`."""
        seconds = []
        scores = []
        for seed in range(bench.seeds):
            start = time.perf_counter()
            result = function(seed)
            seconds.append(time.perf_counter() - start)
            scores.append(ge.evaluate_nodes(ge.Embedding(graph.keys, np.asarray(result)), labels)["micro_f1"])
        return median(seconds), mean(scores)

    def ours(options, seed):
        return ge.embed_nodes(graph, seed=seed, workers=bench.workers, **options)

    row = {flags: timed(partial(ours, options)) for flags, options in OURS.items()}
    row |= {peer: timed(partial(factorise, graph.to_scipy())) for peer, factorise in PEERS.items()}
    gensim = gensim_run(bench, name)
    return row | {"gensim": (gensim["seconds"], gensim["f1"])}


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
