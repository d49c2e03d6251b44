"""`classify` beside a plain logistic regression, and `cluster` beside Louvain, on default node vectors."""

import networkx as nx
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score

import graphembed as ge

CLASSIFIED, CLUSTERED = ("pubmed", "github_musae"), ("cora", "pubmed", "amazon_photo")
FILES = {"github_musae": ("edges.csv.gz", "target.csv.gz")}
SPLITS = 5


def run(bench):
    graphs = {name: trained(bench, name) for name in dict.fromkeys(CLASSIFIED + CLUSTERED)}
    header = ["graph", "accuracy", "logistic regression", "mean confidence", "cross-validated"]
    rows = ([name, *(f"{each:.3f}" for each in classified(*graphs[name]))] for name in CLASSIFIED)
    bench.table(f"`classify` with a tenth of the nodes labelled, mean of {SPLITS} splits", header, rows)
    figures = np.array([clustered(*graphs[name], bench.seeds) for name in CLUSTERED])
    lines = zip([*CLUSTERED, "mean"], [*figures, figures.mean(axis=0)], strict=True)
    rows = (
        [name, f"{ours:.3f}", f"{count:.0f}", f"{theirs:.3f}", f"{parts:.0f}"]
        for name, (ours, count, theirs, parts) in lines
    )
    header = ["graph", "NMI", "clusters", "Louvain's NMI", "its clusters"]
    bench.table(f"`cluster`: agreement with the labels, mean of {bench.seeds} seeds", header, rows)


def trained(bench, name):
    edges, labels = (bench.data / name / file for file in FILES.get(name, ("edges.txt", "labels.txt")))
    keys, names = (column.to_pylist() for column in ge.read_labels(labels))
    return ge.embed_nodes(edges, seed=0, workers=bench.workers), dict(zip(keys, names, strict=True))


def classified(model, label_of):
    """The plain regression gets vectors of mean length 2.5, as in `evaluate nodes`."""
    scale, figures = 2.5 / np.linalg.norm(model.vectors, axis=1).mean(), []
    for seed in range(SPLITS):
        order = np.random.default_rng(seed).permutation(sorted(label_of)).tolist()
        known = {key: label_of[key] for key in order[: len(order) // 10]}
        found = ge.classify(model, known)
        truth = np.array([label_of[key] for key in found.keys])
        plain = LogisticRegression(max_iter=300).fit(scale * model[list(known)], list(known.values()))
        accuracies = (
            np.mean(truth == found.columns["label"].to_pylist()),
            plain.score(scale * model[list(found.keys)], truth),
        )
        figures.append([*accuracies, found.report["mean_confidence"], found.report["accuracy"]])
    return np.mean(figures, axis=0)


def clustered(model, label_of, seeds):
    graph, figures = nx.from_scipy_sparse_array(model.columns["links"].astype(float)), []
    for seed in range(seeds):
        found, parts = ge.cluster(model, seed=seed), nx.community.louvain_communities(graph, seed=seed)
        part_of = {model.keys[row]: number for number, part in enumerate(parts) for row in part}
        truth = [label_of[key] for key in found.keys]
        ours, theirs = found.columns["cluster"], [part_of[key] for key in found.keys]
        scores = [normalized_mutual_info_score(truth, each) for each in (ours, theirs)]
        figures.append([scores[0], ours.max(), scores[1], len(parts)])
    return np.mean(figures, axis=0)
