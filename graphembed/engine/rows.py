"""Arithmetic between a tile of four centres and rows of a table.

Each table row is loaded once for all four centres, so that multiply-adds, not memory, set the pace. A tile is a
(4, width) array. Scores and coefficients hold four floats for each row, one for each centre.
"""

import numpy as np
from numba import float32

from graphembed.engine.simd import LANES, full, item, load, prefetch, store, total, totals
from walks.compiled import inlined

TILE = 4
# Columns in hand at a time: for four centres that is eight registers, half of AVX2's. Tables are padded to it.
BLOCK = 2 * LANES
CACHE_LINE_FLOATS = 16


@inlined
def dot_rows(tile: np.ndarray, table: np.ndarray, rows: np.ndarray, count: int, scores: np.ndarray) -> None:
    """scores[j, c] = table[rows[j]] · tile[c]. Rows go in pairs, so `rows[count]` must be valid."""
    width = table.shape[1]
    for j in range(0, count, 2):
        first, second = item(rows, j) * width, item(rows, j + 1) * width
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = full(0.0, LANES)
        for column in range(0, width, LANES):
            a, b = load(table, first + column, LANES), load(table, second + column, LANES)
            x0, x1 = load(tile, column, LANES), load(tile, width + column, LANES)
            x2, x3 = load(tile, 2 * width + column, LANES), load(tile, 3 * width + column, LANES)
            a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
            b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
        store(scores, TILE * j, totals((a0, a1, a2, a3, b0, b1, b2, b3)))


@inlined
def combine_rows(tile: np.ndarray, table: np.ndarray, rows: np.ndarray, count: int, coefficients: np.ndarray) -> None:
    """tile[c] = the sum over j of coefficients[j, c] * table[rows[j]]"""
    width = table.shape[1]
    for column in range(0, width, BLOCK):
        x0 = x1 = x2 = x3 = full(0.0, BLOCK)
        for j in range(count):
            y, at = load(table, item(rows, j) * width + column, BLOCK), TILE * j
            x0, x1 = x0 + item(coefficients, at) * y, x1 + item(coefficients, at + 1) * y
            x2, x3 = x2 + item(coefficients, at + 2) * y, x3 + item(coefficients, at + 3) * y
        store(tile, column, x0)
        store(tile, width + column, x1)
        store(tile, 2 * width + column, x2)
        store(tile, 3 * width + column, x3)


@inlined
def add_to_rows(tile: np.ndarray, table: np.ndarray, rows: np.ndarray, count: int, coefficients: np.ndarray) -> None:
    """table[rows[j]] += the sum over c of coefficients[j, c] * tile[c]"""
    width = table.shape[1]
    for column in range(0, width, BLOCK):
        x0, x1 = load(tile, column, BLOCK), load(tile, width + column, BLOCK)
        x2, x3 = load(tile, 2 * width + column, BLOCK), load(tile, 3 * width + column, BLOCK)
        for j in range(count):
            place, at = item(rows, j) * width + column, TILE * j
            y = load(table, place, BLOCK) + item(coefficients, at) * x0 + item(coefficients, at + 1) * x1
            store(table, place, y + item(coefficients, at + 2) * x2 + item(coefficients, at + 3) * x3)


@inlined
def copy_row(target: np.ndarray, to_row: int, source: np.ndarray, row: int, factor: float) -> None:
    width = source.shape[1]
    for column in range(0, width, BLOCK):
        store(target, to_row * width + column, factor * load(source, row * width + column, BLOCK))


@inlined
def add_row(target: np.ndarray, to_row: int, source: np.ndarray, row: int, factor: float) -> float:
    """Returns the squared length of the sum."""
    width, squares = source.shape[1], full(0.0, BLOCK)
    for column in range(0, width, BLOCK):
        y = load(target, to_row * width + column, BLOCK) + factor * load(source, row * width + column, BLOCK)
        store(target, to_row * width + column, y)
        squares += y * y
    return total(squares)


@inlined
def blend_row(target: np.ndarray, to_row: int, source: np.ndarray, row: int, share: float) -> None:
    width = source.shape[1]
    for column in range(0, width, BLOCK):
        y = load(target, to_row * width + column, BLOCK)
        store(target, to_row * width + column, y + float32(share) * (load(source, row * width + column, BLOCK) - y))


@inlined
def squared_length(table: np.ndarray, row: int) -> float:
    width, squares = table.shape[1], full(0.0, BLOCK)
    for column in range(0, width, BLOCK):
        y = load(table, row * width + column, BLOCK)
        squares += y * y
    return total(squares)


@inlined
def set_length(table: np.ndarray, row: int, squared: float, length: float) -> None:
    copy_row(table, row, table, row, float32(length) / np.sqrt(max(squared, float32(1e-30))))


@inlined
def prefetch_rows(table: np.ndarray, rows: np.ndarray, start: int, stop: int) -> None:
    width = table.shape[1]
    for j in range(start, stop):
        for column in range(0, width, CACHE_LINE_FLOATS):
            prefetch(table, item(rows, j) * width + column)
