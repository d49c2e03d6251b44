from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import graphembed as ge
from graphembed.options.training import Settings
from graphembed.recipes import refinement, smoothing
from graphembed.recipes.node_graphs import undirected


def agreement(model, truth):
    return adjusted_rand_score(truth, KMeans(len(set(truth)), n_init=5, random_state=0).fit_predict(model.vectors))


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(
    "graph", [nx.path_graph(2), nx.path_graph(5), nx.complete_graph(5), nx.DiGraph([(5, 6)]), nx.Graph([(0, 0)])]
)
def test_tiny_graphs_get_trained_vectors(graph, refine):
    model = ge.embed_nodes(graph, refine=refine, seed=0)
    assert list(model.keys) == list(graph) and model.trained.all()
    assert np.isfinite(model.vectors).all() and model.vectors.any(axis=1).all()


@pytest.mark.parametrize("refine", [False, True])
def test_the_karate_club_splits(refine):
    graph = nx.karate_club_graph()
    model = ge.embed_nodes(graph, refine=refine, seed=0)
    right = [
        (model.similarity(node, 0) > model.similarity(node, 33)) == (club == "Mr. Hi")
        for node, club in graph.nodes("club")
    ]
    assert sum(right) >= 32


@pytest.mark.parametrize(
    "options",
    [{"workers": 1}, {"workers": 16}, {"workers": 16, "seed": None}, {"loss": "sampled-softmax"}, {"cbow": True}],
)
def test_a_planted_partition_is_found(options):
    graph = nx.planted_partition_graph(4, 50, 0.25, 0.02, seed=0)
    model = ge.embed_nodes(graph, **{"seed": 0, "refine": False, "dimensions": 32} | options)
    assert agreement(model, [node // 50 for node in graph]) > 0.95


@pytest.mark.parametrize("directed", [False, True])
def test_components_stay_apart_and_a_lone_node_stays_untrained(directed):
    graph = nx.disjoint_union_all([nx.complete_graph(6), nx.cycle_graph(6), nx.empty_graph(1)])
    model = ge.embed_nodes(nx.DiGraph(graph.edges) if directed else graph, seed=0)
    assert {key for key, _ in model.similar(1, 5)} == {0, 2, 3, 4, 5}
    if not directed:
        assert not model.trained[12] and not model[12].any()
        assert 12 not in dict(model.similar(0, 20))


@pytest.mark.parametrize("directed", [False, True])
def test_refinement_against_a_plain_version(directed, monkeypatch):
    for name, value in {"ROWS_AT_ONCE": 7, "EDGES_AT_ONCE": 50, "BLOCK_FLOATS": 1}.items():
        monkeypatch.setattr(smoothing, name, value)
    rng = np.random.default_rng(0)
    weights = (rng.random((60, 60)) < 0.1) * rng.uniform(1, 9, (60, 60)) * (1 - np.eye(60))
    weights[0] = weights[:, 0] = 0
    both = weights + weights.T
    vectors = rng.normal(size=(60, 20)).astype(np.float32) * both.any(axis=1)[:, None]

    degrees = (both > 0).sum(1)
    step = both + np.diag(np.where(degrees, both.sum(1) / degrees.clip(1), 1))
    step /= step.sum(1, keepdims=True)
    smooth = (step + step @ step) @ vectors
    _, singular, axes = np.linalg.svd(smooth * np.sqrt(degrees + 1)[:, None], full_matrices=False)
    plain = smooth @ axes.T / singular**refinement.WHITENING
    plain /= np.linalg.norm(plain, axis=1, keepdims=True).clip(1e-30)

    graph = nx.from_numpy_array(weights, create_using=nx.DiGraph) if directed else nx.from_numpy_array(both)
    refinement.refine(vectors, undirected(ge.read_graph(graph)), Settings(workers=3))
    assert vectors @ vectors.T == pytest.approx(plain @ plain.T, abs=1e-4)


def test_walks_that_end_at_once_still_train_every_node():
    graph = nx.DiGraph((leaf, f"hub{leaf % 3}") for leaf in range(1500))
    model = ge.embed_nodes(graph, dimensions=8, refine=False, seed=0)
    assert model.trained.all()
    assert {key % 3 for key, _ in model.similar(0, 50) if key != "hub0"} == {0}


def test_merging_keeps_what_a_plain_sum_would_cancel():
    inputs = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    tables = SimpleNamespace(inputs=inputs, contexts=inputs * np.float32([1, 1, -1, -1]), trained=np.ones(500, bool))
    refinement.merge_tables(tables, merged := np.empty_like(inputs), Settings())
    assert merged == pytest.approx(2 * (inputs - inputs.mean(axis=0)), abs=1e-3)


def test_keys_keep_their_type_through_a_file(tmp_path):
    graph = nx.grid_2d_graph(3, 3)
    ge.embed_nodes(graph, dimensions=5, output=tmp_path / "grid.arrow")
    loaded = ge.load(tmp_path / "grid.arrow")
    assert list(loaded.keys) == list(graph) and loaded.input_vectors.shape == (9, 5)


def test_a_few_short_walks_are_enough_to_order_a_path():
    model = ge.embed_nodes(nx.path_graph(2000), num_walks=2, walk_length=20, window_size=10, refine=False, seed=0)
    assert np.mean([abs(model.similar(node, 1)[0][0] - node) <= 3 for node in range(0, 2000, 10)]) > 0.9
