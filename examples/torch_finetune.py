"""Graft node vectors into a small PyTorch classifier, and fine-tune them with it. Needs the extra "torch"."""

import csv
from pathlib import Path

import torch

import graphembed as ge

datasets = Path(__file__).parent.parent / "datasets"
nodes = ge.embed_nodes(datasets / "friends.csv", dimensions=32, seed=0)
with (datasets / "friends_labels.csv").open(encoding="utf-8") as file:
    label_of = {row["node"]: row["label"] for row in csv.DictReader(file)}
labels = sorted(set(label_of.values()))

torch.manual_seed(0)
layer, row_of = nodes.to_torch(freeze=False)
network = torch.nn.Sequential(layer, torch.nn.Linear(32, 16), torch.nn.ReLU(), torch.nn.Linear(16, len(labels)))
rows = torch.tensor([row_of[node] for node in label_of])
targets = torch.tensor([labels.index(label) for label in label_of.values()])
train, test = torch.randperm(len(rows)).chunk(2)

# The vectors move slowly, so that those without a label stay comparable.
groups = [{"params": layer.parameters(), "lr": 1e-3}, {"params": network[1:].parameters(), "lr": 1e-2}]
optimiser = torch.optim.Adam(groups)
for _ in range(100):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(rows[train]), targets[train]).backward()
    optimiser.step()

accuracy = (network(rows[test]).argmax(dim=1) == targets[test]).float().mean()
print(f"accuracy on {len(test)} held-out nodes: {accuracy:.2f}")
tuned = ge.Embedding(nodes.keys, layer.weight.detach().numpy())
print("nearest to alice after fine-tuning:", [key for key, _ in tuned.similar("alice", k=3)])
