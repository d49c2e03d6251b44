"""Training on a Ray cluster. Only `connection` may be imported before Ray is asked for."""
