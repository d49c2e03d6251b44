"""Recommending items."""
