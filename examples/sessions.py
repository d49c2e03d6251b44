"""Listing vectors from simulated clicks: rank a town's listings for a guest, new ones included."""

from pathlib import Path

import graphembed as ge

datasets = Path(__file__).parent.parent / "datasets"
homes = ge.embed_sessions(datasets / "clicks.csv", regions=datasets / "listings.csv", seed=0)
lisbon = [key for key in homes if homes.region(key) == "Lisbon"]
print("after a look at a villa:", [key for key, _ in homes.recommend(basket=["lisbon-villa-2"], k=3, allow=lisbon)])
print("like the new villa:", [key for key, _ in homes.similar("lisbon-villa-new", k=3, same_region=True)])
