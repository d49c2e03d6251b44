"""From a CSV of simulated purchases to recommendations and their measured recall."""

from pathlib import Path

import graphembed as ge

datasets = Path(__file__).parent.parent / "datasets"
log, products = datasets / "purchases.csv", datasets / "products.csv"

scores = ge.evaluate_recs(log, attributes=products, k=10)
print(f"recall at 10 on a held-out fifth: {scores['recall']:.2f}; most popular: {scores['baseline']['recall']:.2f}")

shop = ge.embed_items(log, attributes=products, seed=0)
for item, score in shop.recommend("alice", k=3):
    print(f"{item} ({score:.2f}), because alice bought {shop.explain('alice', item, k=1)[0][0]}")
