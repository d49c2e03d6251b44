"""Hotel vectors from trivago's RecSys Challenge 2019 log: python trivago.py LOG. Needs the extra "pandas"."""

import sys

import pandas as pd

import graphembed as ge

path = sys.argv[1]
log = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path, dtype={"reference": str})

# A click-out lists the hotels on the page in one cell. Give each its own row.
shown = log.assign(action_type="impression", reference=log.impressions.str.split("|")).explode("reference")
events = pd.concat([log, shown.dropna(subset="reference")])
on_hotels = log[log.action_type.str.contains("item")]
cities = on_hotels.drop_duplicates("reference")[["reference", "city"]]

# The log has no bookings; a click-out to the booking site stands in for one.
hotels = ge.embed_sessions(events, regions=cities, click="*item*", book="clickout item", ignore="*", verbose=True)
busiest = on_hotels.reference.mode()[0]
print(
    f"like {busiest} in {hotels.region(busiest)}:", [(key, hotels.region(key)) for key, _ in hotels.similar(busiest, 3)]
)
