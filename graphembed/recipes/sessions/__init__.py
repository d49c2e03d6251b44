"""The next click."""
