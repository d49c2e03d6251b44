"""Adding hidden nodes to a model, beside training anew."""

import time

import numpy as np
from graphs import EDGES, LABELS
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import graphembed as ge

HIDDEN, SMALL_UPDATES = 0.05, 20


def run(bench):
    header = ["graph", "new nodes' micro F1", "after retraining", "share", "training time", "whole call"]
    header += ["old nodes before", f"after {SMALL_UPDATES} updates"]
    rows = (row(bench, name) for name in ("blogcatalog", "pubmed", "github_musae"))
    bench.table(f"Adding {HIDDEN:.0%} of the nodes; times as shares of a full run's", header, rows)


def row(bench, name):
    graph, rng = ge.read_graph(bench.data / EDGES[name]), np.random.default_rng(0)
    keys, labels = ge.read_labels(bench.data / LABELS[name])
    truth = np.zeros((len(graph), len((labels := labels.dictionary_encode()).dictionary)), bool)
    truth[graph.keys.find_text(keys), labels.indices.to_numpy()] = True
    edges = np.array(graph.to_scipy().nonzero()).T
    edges = edges[edges[:, 0] <= edges[:, 1]]
    batch_of = np.where(rng.random(len(graph)) < HIDDEN, rng.integers(SMALL_UPDATES, size=len(graph)), -1)
    batches = batch_of[edges].max(axis=1)
    known = np.unique(edges[batches < 0])
    (train, test), new = np.array_split(rng.permutation(known), 2), np.flatnonzero(batch_of >= 0)

    def classifier(model):
        fitted = OneVsRestClassifier(LogisticRegression(C=6, max_iter=200)).fit(model[train.tolist()], truth[train])

        def micro_f1(model, nodes):
            ranks = (-fitted.decision_function(model[nodes.tolist()])).argsort(1).argsort(1)
            return (truth[nodes] & (ranks < truth[nodes].sum(1, keepdims=True))).sum() / truth[nodes].sum()

        return micro_f1

    def timed(call, *data):
        start, model = time.perf_counter(), call(*data, seed=0, workers=bench.workers)
        return model, np.array([model.report["seconds"], time.perf_counter() - start])

    old = stepwise = timed(ge.embed_nodes, edges[batches < 0])[0]
    score = classifier(old)
    for batch in range(SMALL_UPDATES):
        stepwise = timed(stepwise.update, edges[batches == batch])[0]
    (updated, brief), (full, long) = timed(old.update, edges[batches >= 0]), timed(ge.embed_nodes, edges)
    added, retrained = score(updated, new), classifier(full)(full, new)
    figures = added, retrained, added / retrained, *brief / long, score(old, test), score(stepwise, test)
    return name, *(f"{figure:.3f}" for figure in figures)
