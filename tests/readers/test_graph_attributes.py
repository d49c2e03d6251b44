"""A graph's attributes mean what the columns of the same table do."""

import json

import networkx as nx
import numpy as np
import pytest

from graphembed import InputError, read_graph

PAIRS = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
DAYS = [1_700_000_000 + 86_400 * day for day in range(4)]
ATTRIBUTES = [
    {"weight": [1, 2, 3, 4], "sign": [1, -1, 1, 1]},
    {"event": ["like", "dislike", "like", "like"]},
    {"combined_score": [0.5, 0.25, 1.0, 2.0], "note": ["x", "y", "z", "w"]},
    {"rating": [5, -3, 1, 2], "timestamp": DAYS},
    {"relation": ["trusts", "distrusts", "trusts", "trusts"], "km": [1, 2, 4, 8]},
]


def contents(graph):
    negative = graph.negative and graph.negative.to_scipy().toarray().tolist()
    times = graph.timeline and graph.timeline.times.tolist()
    relations = graph.relations and graph.relations.names
    return list(graph.keys), graph.to_scipy().toarray().tolist(), negative, times, relations


@pytest.mark.parametrize("attributes", ATTRIBUTES, ids=lambda attributes: ",".join(attributes))
def test_objects_and_files_are_read_as_the_same_table_is(tmp_path, attributes):
    details = [dict(zip(attributes, values, strict=True)) for values in zip(*attributes.values(), strict=True)]
    triples = [(*pair, detail) for pair, detail in zip(PAIRS, details, strict=True)]
    rows = [{"source": source, "target": target, **detail} for source, target, detail in triples]
    graph = nx.Graph(triples)
    nx.write_graphml(graph, tmp_path / "g.graphml")
    nx.write_gexf(graph, tmp_path / "g.gexf")
    nx.write_gml(graph, tmp_path / "g.gml")
    (tmp_path / "g.json").write_text(json.dumps({"nodes": [{"id": node} for node in graph], "edges": rows}))
    for data in (graph, triples, *tmp_path.iterdir()):
        assert contents(read_graph(data)) == contents(read_graph(rows))


def test_an_attribute_of_unknown_meaning_is_asked_about():
    graph = nx.Graph([(*pair, {"cost": cost}) for cost, pair in enumerate(PAIRS, 1)])
    with pytest.raises(InputError, match=r"'cost'.*distance="):
        read_graph(graph)
    assert read_graph(graph, distance="cost").weights.min() == 0.25
    assert read_graph(graph, weighted=False).weights is None


def test_a_flag_on_some_edges_leaves_the_others_alone():
    graph = nx.Graph(PAIRS)
    graph.edges["a", "b"]["disliked"] = True
    assert (read_graph(graph).edge_count, read_graph(graph).negative.edge_count) == (3, 1)


def test_third_values_that_are_times():
    rows = [(at, at + 1, day) for at, day in enumerate(DAYS)]
    for data in (rows, np.array(rows)):
        assert (read_graph(data).weights, read_graph(data).timeline.times.tolist()) == (None, DAYS)
        assert read_graph(data, weighted=True).timeline is None


def test_a_dgl_graph_is_refused_with_a_way_out():
    graph = type("DGLGraph", (), {"canonical_etypes": [], "is_multigraph": False})()
    with pytest.raises(InputError, match=r"dgl\.to_networkx"):
        read_graph(graph)


@pytest.mark.slow
def test_the_attributes_of_pytorch_geometric():
    import torch
    from torch_geometric.data import Data, HeteroData

    edge_index = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
    ratings = torch.tensor([[5.0], [-3], [2], [-1]])
    labels = torch.tensor([0, 1, 0, 1])
    data = Data(edge_index=edge_index, edge_attr=ratings, time=torch.tensor(DAYS), y=labels, num_nodes=4)
    data.train_mask = labels.bool()
    graph = read_graph(data)
    assert (graph.weights.tolist(), graph.negative.edge_count, graph.timeline.times.tolist()) == ([5, 2], 2, DAYS)

    mixed = HeteroData()
    mixed["user", "rates", "user"].edge_index = edge_index
    mixed["user", "rates", "user"].edge_attr = ratings
    mixed["user", "owns", "shop"].edge_index = edge_index
    for options in ({}, {"weight": "edge_attr"}, {"weighted": True}):
        graph = read_graph(mixed, **options)
        assert (graph.edge_count, graph.negative.edge_count) == (6, 2)
