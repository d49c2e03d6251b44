"""Sequences to vectors: loss terms, the training kernel and its schedule."""
