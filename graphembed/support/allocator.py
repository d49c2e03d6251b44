"""Keeping the C library from handing memory back after every step."""

import numpy as np

LARGE_BLOCK = 1 << 24  # bytes; more than a training plan or a query's arrays take


def keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed. Without a large one, each step would fault its pages in anew."""
    np.empty(LARGE_BLOCK, np.uint8)
