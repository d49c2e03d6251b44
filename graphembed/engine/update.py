"""The update that every term shares. For each centre x and row y that it meets, with g = -d loss / d (x · y):

x += rate * scale(x) * g * y        y += rate * scale(y) * g * x
"""

import numpy as np
from numba import float32, uint64

from graphembed.engine.gradients import absolute_sums
from graphembed.engine.rows import TILE, Four, Tile, four, hold_length, tile_columns
from graphembed.engine.simd import LANES, Vector, full, item, keep_rolled, load, maximum, minimum, store, total
from graphembed.engine.state import Rule, Scratch, Slots, Tables
from graphembed.engine.usual import MEAN_CENTRE, MEAN_NOISE
from walks.compiled import inlined

# No setting can make rows run away: a centre's steps in one tile add up to at most STEP_LIMIT, and it is held
# within LONGEST_CENTRE, which bounds the steps of the rows that it meets.
STEP_LIMIT = 0.5
LONGEST_CENTRE = 16.0


@inlined
def size_steps(
    tables: Tables, rule: Rule, slots: Slots, positives: int, main: int, count: int, rate: float, usual: Vector
) -> Vector:
    """Turn gradients into steps. Returns the usual part of each negative's push, which is left to the mean rows."""
    rates = full(rate, TILE)
    if not rule.temperature:  # rows on the unit sphere need no limit
        rates = minimum(STEP_LIMIT / maximum(absolute_sums(slots, count), 1e-9), rates)
    push = minimum(usual * rates, STEP_LIMIT / max(1, main - positives))
    for j in range(count):
        keep_rolled()
        row, step = item(slots.rows, j), load(slots.steps, TILE * j, TILE) * rates
        slots.places[uint64(j)] = row * tables.contexts.shape[1]
        slots.scales[uint64(j)] = item(tables.context_scales, row)
        if len(tables.biases) and j < main:
            tables.biases[row] += total(step) * slots.scales[j]
        store(slots.steps, TILE * j, step + push * float32((positives <= j) & (j < main)))
    return push


@inlined
def exchange(
    x: Four, dx: Four, shift: Vector, table: np.ndarray, column: int, slots: Slots, start: int, stop: int
) -> Four:
    """In one register's worth of columns, step some slots' rows, and add what they give the centres to dx."""
    d0, d1, d2, d3 = dx
    for j in range(start, stop):
        keep_rolled()
        place = item(slots.places, j) + column
        g0, g1, g2, g3 = four(slots.steps, TILE * j)
        y = load(table, place, LANES)
        d0, d1, d2, d3 = d0 + g0 * y, d1 + g1 * y, d2 + g2 * y, d3 + g3 * y
        store(table, place, y + item(slots.scales, j) * (shift + g0 * x[0] + g1 * x[1] + g2 * x[2] + g3 * x[3]))
    return d0, d1, d2, d3


@inlined
def update(
    contexts: np.ndarray, scratch: Scratch, tile: Tile, positives: int, main: int, count: int, push: Vector
) -> None:
    slots, width, nothing = scratch.slots, contexts.shape[1], full(0.0, LANES)
    store(slots.scores, 0, push * (positives - main))
    for column in range(0, width, LANES):
        x = tile_columns(tile, column)
        mean_centre = load(scratch.means, MEAN_CENTRE * width + column, LANES)
        mean_noise = load(scratch.means, MEAN_NOISE * width + column, LANES)
        p0, p1, p2, p3 = four(slots.scores, 0)
        dx = p0 * mean_noise, p1 * mean_noise, p2 * mean_noise, p3 * mean_noise
        dx = exchange(x, dx, nothing, contexts, column, slots, 0, positives)
        dx = exchange(x, dx, -total(push) * mean_centre, contexts, column, slots, positives, main)
        dx = exchange(x, dx, nothing, contexts, column, slots, main, count)
        for lane in range(TILE):
            place = tile.rows[lane] * width + column
            store(tile.stepped, place, load(tile.stepped, place, LANES) + tile.scales[lane] * dx[lane])


@inlined
def hold_lengths(tables: Tables, rule: Rule, centres: Four, slots: Slots, count: int) -> None:
    on_sphere = rule.temperature > 0
    for lane in range(TILE):
        hold_length(tables.inputs, centres[lane], 1.0 if on_sphere else LONGEST_CENTRE, on_sphere)
    for j in range(count if on_sphere else 0):
        hold_length(tables.contexts, item(slots.rows, j), 1.0, True)
