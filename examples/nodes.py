"""Embed a graph, look at neighbours, and check the vectors against known groups."""

from pathlib import Path

import graphembed as ge

datasets = Path(__file__).parent.parent / "datasets"
nodes = ge.embed_nodes(datasets / "friends.csv", seed=0)
print("nearest to alice:", [key for key, _ in nodes.similar("alice", k=3)])
print(f"micro F1 on the groups: {ge.evaluate_nodes(nodes, datasets / 'friends_labels.csv')['micro_f1']:.2f}")
