"""The usual push of a negative: a control variate for having few, heavy negatives.

Most of a negative's push is the same whichever row is drawn. That part is taken from a running mean of the rows in
place of the row itself, which is the same in expectation and far steadier.
"""

from typing import NamedTuple

import numpy as np
from numba import float32

from graphembed.engine.rows import TILE, Tile, blend_row
from graphembed.engine.simd import Vector, store, total
from graphembed.engine.state import Scratch
from walks.compiled import inlined

# Rows of `Scratch.means`.
MEAN_CENTRE, MEAN_NOISE = 0, 1
# The means take a sample from one tile in SAMPLE_EVERY, and remember about MEMORY samples.
SAMPLE_EVERY, MEMORY = 8, 40


class Usual(NamedTuple):
    samples: int
    chance: np.float32  # the mean sigmoid of a negative's score
    weight: np.float32  # the mean weight of a negative, summed over a tile


@inlined
def observe(
    usual: Usual, scratch: Scratch, tile: Tile, weights: Vector, push: float, table: np.ndarray, row: int
) -> Usual:
    """Take in one negative: its row of the table, its weight for each centre, and the sum of its pushes."""
    samples = min(usual.samples + 1, MEMORY)
    share = float32(1 / samples)
    weight = usual.weight + share * (total(weights) - usual.weight)
    store(scratch.slots.steps, 0, weights * (share / weight))
    for lane in range(TILE):
        own_share = float32(1) if samples == 1 else scratch.slots.steps[lane]
        blend_row(scratch.means, MEAN_CENTRE, tile.table, tile.rows[lane], own_share)
    blend_row(scratch.means, MEAN_NOISE, table, row, share)
    return Usual(samples, usual.chance + share * (float32(push) / total(weights) - usual.chance), weight)
