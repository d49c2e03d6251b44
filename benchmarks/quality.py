"""Node vectors at default settings, and the time of a search."""

import numpy as np
from graphs import EDGES, LABELS, f1, shown

import graphembed as ge


def run(bench):
    bench.table(
        f"Default settings, mean of {bench.seeds} seeds", ["graph", "micro / macro F1, or link AUC"], scores(bench)
    )
    bench.table("Refining directed graphs, seed 0", ["graph", "unrefined", "refined"], directed(bench))
    header = ["graph", "negative sampling", "s", "sampled softmax", "s"]
    bench.table(
        "The main term, default settings, seed 0", header, (by_loss(bench, name) for name in ("ppi", "citeseer"))
    )
    edges, labels = (bench.data / files["blogcatalog"] for files in (EDGES, LABELS))
    seconds, _ = bench.graphembed(
        "tune", edges, "--labels", labels, "--window-size", 10, "-o", bench.work / "tuned.arrow"
    )
    bench.table("`tune`", ["search", "s"], [["25 pairs of p and q on blogcatalog", f"{seconds:.0f}"]])


def scores(bench):
    for name in LABELS:
        runs = []
        for seed in range(bench.seeds):
            out = bench.work / f"{name}-default-{seed}.emb"
            bench.graphembed("nodes", bench.data / EDGES[name], "-o", out, "--seed", seed, "--workers", bench.workers)
            runs.append(f1(bench, name, out))
        yield name, shown(np.mean(runs, axis=0))
    edges = bench.data / EDGES["ego_facebook"]
    areas = [bench.evaluate("links", edges, "--seed", seed)["auc"] for seed in range(bench.seeds)]
    yield "ego_facebook", f"{np.mean(areas):.4f}"


def scored(bench, name, graph, **options):
    model = ge.embed_nodes(graph, seed=0, workers=bench.workers, **options)
    scores = ge.evaluate_nodes(model, bench.data / LABELS[name])
    return shown([scores["micro_f1"], scores["macro_f1"]]), f"{model.report['seconds']:.1f}"


def directed(bench):
    """Citation graphs with each edge turned towards its end of higher degree, so that walks soon end."""
    for name in ("citeseer", "pubmed"):
        graph = ge.read_graph(bench.data / EDGES[name])
        rank = graph.degrees + np.random.default_rng(0).random(len(graph))
        ends = np.array(graph.to_scipy().nonzero())
        graph = ge.Graph.from_edges(graph.keys, *ends[:, rank[ends[0]] <= rank[ends[1]]], directed=True)
        yield f"{name}, made acyclic", *(scored(bench, name, graph, refine=refine)[0] for refine in (False, True))


def by_loss(bench, name):
    runs = (scored(bench, name, bench.data / EDGES[name], loss=loss) for loss in ("negative", "sampled-softmax"))
    return name, *(cell for run in runs for cell in run)
