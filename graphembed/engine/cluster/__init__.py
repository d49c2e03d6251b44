"""Training on a Ray cluster. Only `connection` and `private` may be imported before Ray is asked for."""
