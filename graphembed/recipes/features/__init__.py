"""Bringing features into trained vectors."""
