"""The update that every term shares. For each centre x and target row y, with g = -d loss / d (x · y):

x += rate * scale(x) * g * y        y += rate * scale(y) * g * x
"""

import numpy as np
from numba import float32, uint64

from graphembed.engine.kernel.control_variate import MEAN_CENTRE, MEAN_NOISE
from graphembed.engine.kernel.gradients import absolute_sums
from graphembed.engine.kernel.prefetch import fetch_column
from graphembed.engine.kernel.simd import Vector, full, item, keep_rolled, load, maximum, minimum, store, total
from graphembed.engine.kernel.state import Scratch, Slots, Tables
from graphembed.engine.kernel.tiles import LINE, TILE, Four, Tile, four, hold_length, tile_line
from walks.support.compiled import inlined

# No setting can make rows run away: a centre's steps in one tile add up to at most STEP_LIMIT, and it is held
# within LONGEST_ROW, which bounds the steps of its target rows. Where the limit bites, they are held too.
STEP_LIMIT = 0.5
LONGEST_ROW = 16.0


@inlined
def size_steps(
    tables: Tables,
    slots: Slots,
    positives: int,
    main: int,
    count: int,
    rate: Vector,
    mean_push: Vector,
) -> tuple[Vector, bool]:
    """Turn gradients into the centres' steps, and put those of the slots' rows in place of the weights.

    Returns the control variate's part of a negative's step, and whether the limit bit.
    """
    rates = minimum(STEP_LIMIT / maximum(absolute_sums(slots, count), 1e-9), rate)
    push = minimum(mean_push * rates, STEP_LIMIT / max(1, main - positives))
    for j in range(count):
        keep_rolled()
        row, step = item(slots.rows, j), load(slots.steps, TILE * j, TILE) * rates
        slots.places[uint64(j)] = row * tables.contexts.shape[1]
        slots.scales[uint64(j)] = item(tables.context_scales, row)
        if len(tables.biases) and j < main:
            tables.biases[row] += total(step) * slots.scales[j]
        step += push * float32((positives <= j) & (j < main))
        store(slots.steps, TILE * j, step)
        store(slots.weights, TILE * j, step * item(slots.scales, j))
    return push, total(rate - rates) > 0


@inlined
def dot(weights: Four, x: Four, start: Vector) -> Vector:
    return start + weights[0] * x[0] + weights[1] * x[1] + weights[2] * x[2] + weights[3] * x[3]


@inlined
def sum_rows(table: np.ndarray, column: int, slots: Slots, count: int, start: Four) -> Four:
    """In one cache line's columns, each centre's step: the sum of the slots' rows by its coefficients."""
    d0, d1, d2, d3 = start
    for j in range(count):
        keep_rolled()
        fetch_column(slots, j, column)
        y, g = load(table, item(slots.places, j) + column, LINE), four(slots.steps, TILE * j)
        d0, d1, d2, d3 = d0 + g[0] * y, d1 + g[1] * y, d2 + g[2] * y, d3 + g[3] * y
    return d0, d1, d2, d3


@inlined
def step_rows(table: np.ndarray, column: int, slots: Slots, start: int, stop: int, x: Four) -> None:
    for j in range(start, stop):
        keep_rolled()
        place = item(slots.places, j) + column
        store(table, place, dot(four(slots.weights, TILE * j), x, load(table, place, LINE)))


@inlined
def step_negatives(
    table: np.ndarray, column: int, slots: Slots, start: int, stop: int, x: Four, shift: Vector
) -> Vector:
    """As `step_rows`, with the control variate's shift. Returns the sum of the rows as they were."""
    rows = full(0.0, LINE)
    for j in range(start, stop):
        keep_rolled()
        place = item(slots.places, j) + column
        y = load(table, place, LINE)
        rows += y
        store(table, place, dot(four(slots.weights, TILE * j), x, y + item(slots.scales, j) * shift))
    return rows


@inlined
def update(
    contexts: np.ndarray,
    scratch: Scratch,
    tile: Tile,
    noise: tuple[int, int],
    count: int,
    push: Vector,
    share: float,
    shares: Vector,
) -> None:
    """Step a tile and its slots, of which `noise` is the range of negatives.

    Those take `share` in the mean negative, and the centres take `shares` in the mean centre.
    """
    slots, means, width = scratch.slots, scratch.means, contexts.shape[1]
    store(slots.scores, 0, push * (noise[0] - noise[1]))
    store(slots.scores, TILE, shares)
    each_share = share / float32(max(1, noise[1] - noise[0]))
    for column in range(0, width, LINE):
        centre_at, noise_at = MEAN_CENTRE * width + column, MEAN_NOISE * width + column
        mean, (p0, p1, p2, p3) = load(means, noise_at, LINE), four(slots.scores, 0)
        dx = sum_rows(contexts, column, slots, count, (p0 * mean, p1 * mean, p2 * mean, p3 * mean))
        x = tile_line(tile, column)
        for lane in range(TILE):
            place = tile.rows[lane] * width + column
            store(tile.stepped, place, load(tile.stepped, place, LINE) + tile.scales[lane] * dx[lane])
        step_rows(contexts, column, slots, 0, noise[0], x)
        step_rows(contexts, column, slots, noise[1], count, x)
        mean = load(means, centre_at, LINE)
        store(means, centre_at, dot(four(slots.scores, TILE), x, (float32(1) - total(shares)) * mean))
        drawn = step_negatives(contexts, column, slots, noise[0], noise[1], x, -total(push) * mean)
        store(means, noise_at, (float32(1) - share) * load(means, noise_at, LINE) + each_share * drawn)


@inlined
def hold_lengths(tables: Tables, centres: Four, slots: Slots, count: int, limited: bool) -> None:
    for lane in range(TILE):
        hold_length(tables.inputs, centres[lane], LONGEST_ROW, False)
    for j in range(count if limited else 0):
        hold_length(tables.contexts, item(slots.rows, j), LONGEST_ROW, False)
