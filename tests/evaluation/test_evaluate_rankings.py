"""Ranking among all candidates, splits by time, and what a test cannot score."""

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import graphembed as ge
from graphembed.cli import main
from graphembed.evaluation.link_split import LinkSplit
from graphembed.evaluation.log_split import split_log

QUICK = {"dimensions": 16, "num_walks": 1, "workers": 1}


def plain_recall(split, score, k):
    """`score` is a matrix over the split's nodes."""
    links, wanted = split.train.to_scipy().toarray() > 0, np.zeros(score.shape, bool)
    wanted[*split.pairs[split.linked].T] = True
    wanted |= wanted.T & (not split.train.directed)
    top = np.argsort(np.where(links | np.eye(len(links), dtype=bool), np.inf, -score), kind="stable")[:, :k]
    asks = wanted.any(axis=1)
    return (np.take_along_axis(wanted, top, 1).sum(axis=1)[asks] / wanted.sum(axis=1)[asks]).mean()


@pytest.mark.parametrize("directed", [False, True])
def test_link_rankings_match_a_dense_computation(directed):
    graph = nx.powerlaw_cluster_graph(150, 6, 0.5, seed=0)
    split = ge.split_links(nx.DiGraph(list(graph.edges)) if directed else graph)
    vectors = np.random.default_rng(0).normal(size=(150, 8))
    scores = ge.score_links(ge.Embedding(split.train.keys, vectors), split, k=5)
    links = split.train.to_scipy().toarray()
    assert scores["recall"] == pytest.approx(
        plain_recall(split, vectors @ vectors.T / np.linalg.norm(vectors, axis=1), 5)
    )
    assert scores["popular"]["recall"] == pytest.approx(
        plain_recall(split, np.tile(links.sum(0), (150, 1)), 5), abs=0.01
    )
    if not directed:
        shared = links / links.sum(1) @ links + 1e-6 * np.log1p(links.sum(0))
        assert scores["counting"]["recall"] == pytest.approx(plain_recall(split, shared, 5), abs=0.01)


@pytest.fixture
def growing(tmp_path):
    """80 early edges among 20 nodes, then 12 more among them, and 8 that bring a new node each."""
    early = list(nx.gnm_random_graph(20, 92, 0).edges)
    edges = [*(early[at] for at in np.random.default_rng(0).permutation(92)), *((n, 100 + n) for n in range(8))]
    rows = [f"n{a},n{b},{np.datetime64('2024-01-01') + np.timedelta64(day, 'D')}\n" for day, (a, b) in enumerate(edges)]
    (tmp_path / "edges.csv").write_text("source,target,date\n" + "".join(rows[::-1]))
    return tmp_path / "edges.csv", [frozenset(f"n{node}" for node in edge) for edge in edges]


def test_a_split_by_time_hides_the_latest_edges_and_counts_those_it_cannot_score(growing):
    path, edges = growing
    split = ge.split_links(path, split="time")

    def named(pairs):
        return {frozenset(split.train.keys.take(pair)) for pair in pairs}

    assert named(np.transpose(split.train.to_scipy().nonzero())) == set(edges[:80])
    assert named(split.pairs[split.linked]) == set(edges[80:92]) and split.unscored == 8
    assert not named(split.pairs[~split.linked]) & set(edges)
    result = CliRunner().invoke(main, ["evaluate", "links", str(path), "--split", "time", "--dimensions", "8"])
    assert "8 later edges (40%) are not scored" in result.stdout, result.output
    with pytest.raises(ge.InputError, match="no column of times; name one with time="):
        ge.split_links(nx.karate_club_graph(), split="time")


def test_links_between_kinds_are_tested_against_pairs_of_those_kinds():
    rng = np.random.default_rng(0)
    tables = {("paper", kind): rng.integers(40, size=(200, 2)) for kind in ("author", "term")}
    split = ge.split_links(tables)
    kinds = {frozenset(map(split.train.keys.kind_of, pair)) for pair in split.pairs}
    assert kinds == set(map(frozenset, tables))
    scores = ge.evaluate_links(tables, kind="author", k=40, **QUICK)
    assert scores["nodes"] <= 40 and min(scores["recall"], scores["counting"]["recall"]) > 0.9


def test_a_saved_split_keeps_negative_edges(tmp_path):
    edges = [(f"n{a}", f"n{b}", 1 if (a + b) % 5 else -1) for a, b in nx.gnm_random_graph(30, 150, 0).edges]
    split = ge.split_links(edges)
    split.save(tmp_path)
    assert LinkSplit.load(tmp_path).train.negative.edge_count == split.train.negative.edge_count > 0


def test_pairs_of_new_users_are_counted():
    rng = np.random.default_rng(0)
    early = [(f"u{n % 20}", f"i{item}") for n, item in enumerate(rng.permutation(80))]
    late = [(f"u{n}", f"i{n % 7}x") for n in range(15, 35)]
    users, items = zip(*early, *late, strict=True)
    scores = ge.evaluate_recs(
        {"user": users, "item": items, "time": 1.7e9 + np.arange(100)}, split="time", dimensions=8
    )
    assert (scores["test_pairs"], scores["new_item_pairs"], scores["unscored"]) == (5, 5, 15)
    assert scores["unscored_share"] == 0.75


def test_without_times_the_last_row_of_each_user_is_held_out():
    _, test = split_log([("a", "z"), ("b", "x"), ("a", "x"), ("b", "z"), ("a", "y")], split="last")
    assert [test.items[int(row)] for row in test.item_rows] == ["z", "y"]


def test_only_likes_are_tested_and_later_dislikes_stay_out_of_training():
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(400), 20)
    log = {"user": users, "item": items, "rating": rng.integers(1, 6, 400), "time": 1.7e9 + np.arange(400)}
    train, test = split_log(log, split="time")
    assert test.strengths.min() >= 4 and train.dislikes.times.max() < test.times.min()


def test_a_word2vec_file_with_kinds_in_its_keys_is_scored(tmp_path):
    (tmp_path / "v.vec").write_text("5 2\nuser:a 1 0\nuser:b 0 1\nitem:x 1 1\nitem:y 1 0.5\nitem:z 0.5 1\n")
    scores = ge.score_recs(tmp_path / "v.vec", [("a", "x"), ("b", "x")], [("a", "y"), ("b", "y")], k=1)
    assert scores["recall"] == 0.5
