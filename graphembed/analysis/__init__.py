"""From vectors to labels and groups."""
