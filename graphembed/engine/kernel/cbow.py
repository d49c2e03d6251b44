"""CBOW: the centre is the mean of its window's input rows, and its one positive is the word in the middle."""

from numba import float32

from graphembed.engine.kernel.gather import fill_slot
from graphembed.engine.kernel.simd import Vector, full, item, load, maximum, minimum, store
from graphembed.engine.kernel.state import Scratch, Tables
from graphembed.engine.kernel.tiles import LINE, TILE, Four, Tile, four, hold_length
from graphembed.engine.kernel.update import LONGEST_ROW
from walks.support.compiled import inlined


@inlined
def average_windows(
    tables: Tables, scratch: Scratch, members: int, contexts: Vector, middles: Four, weight: float
) -> Tile:
    window, width, zeros = scratch.picked, tables.inputs.shape[1], full(0.0, LINE)
    store(window.steps, 0, 1.0 / maximum(contexts, 1.0))
    store(window.scores, 0, weight * minimum(contexts, 1.0))
    for column in range(0, width, LINE):
        s0 = s1 = s2 = s3 = zeros
        for j in range(members):
            x = load(tables.inputs, item(window.rows, j) * width + column, LINE)
            w0, w1, w2, w3 = four(window.weights, TILE * j)
            s0, s1, s2, s3 = s0 + w0 * x, s1 + w1 * x, s2 + w2 * x, s3 + w3 * x
        sums = s0, s1, s2, s3
        for lane in range(TILE):
            store(scratch.averages, lane * width + column, sums[lane] * item(window.steps, lane))
            store(scratch.changes, lane * width + column, zeros)
    for lane in range(TILE):
        fill_slot(scratch.slots, lane, middles[lane], 1.0, full(0.0, TILE))
        scratch.slots.weights[TILE * lane + lane] = window.scores[lane]
    one = float32(1)
    return Tile(scratch.averages, scratch.changes, (0, 1, 2, 3), (one, one, one, one))


@inlined
def move_windows(tables: Tables, scratch: Scratch, members: int) -> None:
    """As in word2vec, each member takes the mean's whole step."""
    window, width, changes = scratch.picked, tables.inputs.shape[1], scratch.changes
    for j in range(members):
        scale = item(tables.input_scales, item(window.rows, j))
        store(window.steps, TILE * j, load(window.weights, TILE * j, TILE) * scale)
    for column in range(0, width, LINE):
        d0, d1 = load(changes, column, LINE), load(changes, width + column, LINE)
        d2, d3 = load(changes, 2 * width + column, LINE), load(changes, 3 * width + column, LINE)
        for j in range(members):
            place = item(window.rows, j) * width + column
            w0, w1, w2, w3 = four(window.steps, TILE * j)
            store(tables.inputs, place, load(tables.inputs, place, LINE) + w0 * d0 + w1 * d1 + w2 * d2 + w3 * d3)
    for j in range(members):
        hold_length(tables.inputs, item(window.rows, j), LONGEST_ROW, False)
