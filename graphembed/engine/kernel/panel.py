"""The sampled softmax's negatives: a packed matrix that many tiles of centres are multiplied with.

Each tile replaces the oldest few with new draws. The packed copies do not follow the rows' steps meanwhile.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from graphembed.engine.kernel.prefetch import fetch_column
from graphembed.engine.kernel.quantised import LENGTH, WORD, add_products, finish_sums, quantise
from graphembed.engine.kernel.simd import (
    Vector,
    exp,
    full,
    item,
    keep_rolled,
    lanes_above,
    load,
    maximum,
    minimum,
    store,
    total,
    trailing_zeros,
    whole,
)
from graphembed.engine.kernel.state import Slots, aligned_zeros
from graphembed.engine.kernel.tiles import LINE, TILE, Tile, four, hold_length
from walks.support.compiled import inlined

# Negatives that are scored at once, as two vectors.
GROUP, HALF = 16, 8
# Scores are lowered and cut to this range, in which sums and ratios of their exponentials fit in a float.
LOWEST_SCORE, HIGHEST_SCORE = -50.0, 60.0
# Rows for later tiles that are fetched while one group is scored.
FETCHED_IN_A_GROUP = 2


class Panel(NamedTuple):
    rows: np.ndarray
    present: np.ndarray  # 1 for a negative, and 0 for the padding to whole groups
    words: np.ndarray  # (group, word, negative)
    centres: np.ndarray  # the tile's own words: (word, centre)
    excess: np.ndarray  # what the negatives' offset adds to each centre's products
    odds: np.ndarray  # (centre, negative): the exponentials of the scores
    sums: np.ndarray  # of each centre's odds
    phases: np.ndarray  # evenly spaced from 0 to 1, one for each lane

    @classmethod
    def make(cls, negatives: int, width: int) -> "Panel":
        size = -(-negatives // GROUP) * GROUP
        return cls(
            np.zeros(size, np.int32),
            np.zeros(size, np.float32),
            aligned_zeros(size, width // WORD),
            aligned_zeros(TILE, width // WORD),
            np.zeros(TILE, np.int32),
            aligned_zeros(TILE, size),
            np.zeros(TILE, np.float32),
            np.arange(HALF, dtype=np.float32) / HALF,
        )


@inlined
def admit(panel: Panel, contexts: np.ndarray, place: int, row: int) -> None:
    """Put a row in a place. The one that leaves is made a unit vector again, after all its steps there."""
    if panel.present[place]:
        hold_length(contexts, panel.rows[place], 1.0, True)
    panel.rows[place], panel.present[place] = row, 1
    group, words = place // GROUP, panel.words.shape[1]
    quantise(contexts, row, True, panel.words, group * GROUP * words + place % GROUP, GROUP)


@inlined
def lowering(temperature: float) -> float:
    return max(0.0, 1 / temperature - HIGHEST_SCORE)


@inlined
def odds_of(scores: Vector, lowered: float) -> Vector:
    return exp(minimum(maximum(scores - lowered, LOWEST_SCORE), HIGHEST_SCORE + 5))


@inlined
def _keep(panel: Panel, lane: int, first: int, low: Vector, high: Vector, excess: int) -> None:
    store(panel.odds, lane * panel.odds.shape[1] + first, finish_sums(low, excess))
    store(panel.odds, lane * panel.odds.shape[1] + first + HALF, finish_sums(high, excess))


@inlined
def score_panel(panel: Panel, tile: Tile, temperature: float, slots: Slots) -> Vector:
    """Fill in the odds of every negative for every centre, and return each centre's sum."""
    words, size, excess = panel.words.shape[1], len(panel.rows), panel.excess
    for lane in range(TILE):
        keep_rolled()
        excess[lane] = quantise(tile.table, tile.rows[lane], False, panel.centres, lane, TILE)
    for first in range(0, size, GROUP):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = full(0.0, HALF)
        for line in range(0, words, LINE // WORD):
            keep_rolled()
            for ahead in range(FETCHED_IN_A_GROUP):
                fetch_column(slots, first // GROUP * FETCHED_IN_A_GROUP + ahead, line * WORD)
            for step in range(LINE // WORD):
                at = first * words + (line + step) * GROUP
                a, b = load(panel.words, at, HALF), load(panel.words, at + HALF, HALF)
                w0, w1, w2, w3 = four(panel.centres, TILE * (line + step))
                x0, x1, x2, x3 = full(w0, HALF), full(w1, HALF), full(w2, HALF), full(w3, HALF)
                a0, b0 = add_products(a0, a, x0), add_products(b0, b, x0)
                a1, b1 = add_products(a1, a, x1), add_products(b1, b, x1)
                a2, b2 = add_products(a2, a, x2), add_products(b2, b, x2)
                a3, b3 = add_products(a3, a, x3), add_products(b3, b, x3)
        _keep(panel, 0, first, a0, b0, item(excess, 0))
        _keep(panel, 1, first, a1, b1, item(excess, 1))
        _keep(panel, 2, first, a2, b2, item(excess, 2))
        _keep(panel, 3, first, a3, b3, item(excess, 3))
    factor, lowered = float32(1 / (LENGTH * LENGTH * temperature)), float32(lowering(temperature))
    for lane in range(TILE):
        sums = full(0.0, GROUP)
        for first in range(0, size, GROUP):
            keep_rolled()
            odds = odds_of(load(panel.odds, lane * size + first, GROUP) * factor, lowered)
            odds *= load(panel.present, first, GROUP)
            store(panel.odds, lane * size + first, odds)
            sums += odds
        panel.sums[lane] = total(sums)
    return load(panel.sums, 0, TILE)


@inlined
def pick_negatives(panel: Panel, lane: int, push: float, least: float, phase: float, picked: Slots, count: int) -> int:
    """Add a centre's negatives to the picked rows, each with its share of the push. Returns the rows picked by now.

    Most shares are small. Of those under `least` an even sample is taken, and raised to stand for them all.
    `phase` is random, from 0 to 1.
    """
    size, each = len(panel.rows), float32(push) / panel.sums[lane]
    reached = load(panel.phases, 0, HALF) + phase
    passed, chance = whole(reached), each / float32(least)
    for first in range(0, size, 64):
        marks = uint64(0)
        for at in range(first, min(first + 64, size), HALF):
            keep_rolled()
            reached += minimum(load(panel.odds, lane * size + at, HALF) * chance, 1.0)
            marks |= lanes_above(whole(reached), passed) << uint64(at - first)
            passed = whole(reached)
        while marks:
            at = first + trailing_zeros(marks)
            picked.rows[uint64(count)] = item(panel.rows, at)
            picked.steps[uint64(count)] = -max(item(panel.odds, lane * size + at) * each, float32(least))
            count, marks = count + 1, marks & (marks - uint64(1))
    return count
