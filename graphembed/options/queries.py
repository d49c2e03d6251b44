"""Defaults and limits of the queries. The command line reads these before it loads NumPy."""

NEIGHBOURS = 10
MOST_PICKED = 60  # clusters, where their number is not given
