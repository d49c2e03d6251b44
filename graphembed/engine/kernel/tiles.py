"""Arithmetic on table rows.

Centres go four at a time, as a tile. Each of their target rows is loaded once for all four, so that multiply-adds and
not memory set the pace. Scores and coefficients hold four floats for each row, one for each centre.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32

from graphembed.engine.kernel.simd import LANES, full, item, keep_rolled, load, store, total, totals
from walks.support.compiled import inlined

TILE = 4
# Floats in a cache line. Tables are padded to a multiple of it.
LINE = 16

Four = tuple[Any, Any, Any, Any]


class Tile(NamedTuple):
    table: np.ndarray  # where the centres are
    stepped: np.ndarray  # where their steps are added: the same table, except for CBOW
    rows: Four
    scales: Four


@inlined
def four(values: np.ndarray, at: int) -> Four:
    return item(values, at), item(values, at + 1), item(values, at + 2), item(values, at + 3)


@inlined
def tile_columns(tile: Tile, column: int) -> Four:
    """One register's worth of each centre."""
    table, width, (r0, r1, r2, r3) = tile.table, tile.table.shape[1], tile.rows
    x0, x1 = load(table, r0 * width + column, LANES), load(table, r1 * width + column, LANES)
    return x0, x1, load(table, r2 * width + column, LANES), load(table, r3 * width + column, LANES)


@inlined
def tile_line(tile: Tile, column: int) -> Four:
    """One cache line of each centre."""
    table, width, (r0, r1, r2, r3) = tile.table, tile.table.shape[1], tile.rows
    x0, x1 = load(table, r0 * width + column, LINE), load(table, r1 * width + column, LINE)
    return x0, x1, load(table, r2 * width + column, LINE), load(table, r3 * width + column, LINE)


@inlined
def dot_rows(tile: Tile, table: np.ndarray, rows: np.ndarray, count: int, scores: np.ndarray) -> None:
    """scores[j, c] = table[rows[j]] · centre c. Rows go in pairs, so `rows[count]` must be valid."""
    width = table.shape[1]
    for j in range(0, count, 2):
        first, second = item(rows, j) * width, item(rows, j + 1) * width
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = full(0.0, LANES)
        for column in range(0, width, LANES):
            a, b = load(table, first + column, LANES), load(table, second + column, LANES)
            x0, x1, x2, x3 = tile_columns(tile, column)
            a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
            b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
        store(scores, TILE * j, totals((a0, a1, a2, a3, b0, b1, b2, b3)))


@inlined
def hold_length(table: np.ndarray, row: int, length: float, exactly: bool) -> None:
    """Shorten the row to this length if it is longer, or if `exactly`, give it this length."""
    start, stop, squares = row * table.shape[1], (row + 1) * table.shape[1], full(0.0, LINE)
    for place in range(start, stop, LINE):
        keep_rolled()
        squares += load(table, place, LINE) * load(table, place, LINE)
    if exactly or total(squares) > length * length:
        factor = float32(length) / np.sqrt(max(total(squares), float32(1e-30)))
        for place in range(start, stop, LINE):
            keep_rolled()
            store(table, place, factor * load(table, place, LINE))
