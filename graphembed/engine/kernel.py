"""The one training kernel. For each tile of four centres x and the rows y that they meet:

score = x · y        g = -d loss / d score        x += rate * scale(x) * g y        y += rate * scale(y) * g x
"""

from typing import NamedTuple

import numpy as np
from numba import float32

from graphembed.engine.gradients import absolute_sums, add_losses, thin_faint, logistic, softmax
from graphembed.engine.meetings import Slots, field, meet, meet_noise, meet_spans, meet_windows
from graphembed.engine.plan import CONTEXTS, Plan
from graphembed.engine.rows import (
    TILE,
    add_row,
    add_to_rows,
    blend_row,
    combine_rows,
    copy_row,
    dot_rows,
    prefetch_rows,
    set_length,
    squared_length,
)
from graphembed.engine.simd import Vector, full, item, load, maximum, minimum, store, total
from walks.compiled import inlined, lean_kernel
from walks.randomness import below, fraction, random_bits, stream

# No setting can make rows run away: a centre's steps in one tile add up to at most STEP_LIMIT, and it is held
# within LONGEST_CENTRE, which bounds the steps of the rows that it meets.
STEP_LIMIT = 0.5
LONGEST_CENTRE = 16.0
# A tile's negatives start at a random place among this many recent draws, which are still in cache.
NOISE_RING = 24
# The loss is measured on about this many tiles of each block.
MEASURED_TILES = 24
MEAN_CENTRE, MEAN_NOISE = 0, 1
# Running means take a sample from one tile in MEAN_EVERY, and remember about MEAN_MEMORY samples.
MEAN_EVERY, MEAN_MEMORY = 4, 50


class Tables(NamedTuple):
    inputs: np.ndarray
    input_scales: np.ndarray
    contexts: np.ndarray
    context_scales: np.ndarray
    biases: np.ndarray  # added to the main term's scores; empty except for NCE


class Rule(NamedTuple):
    """The loss, as numbers."""

    weight: float  # of the main term
    negatives: float  # owed for each context
    met: int  # the negatives that a tile meets in one block
    by_softmax: bool
    temperature: float  # above 0, the softmax is sampled and scores are cosines over this
    faint: float  # a sampled softmax takes only a sample of the rows whose gradient is smaller
    cbow: bool
    per_context: np.ndarray  # for each further term, whether its weight counts once for each of the centre's contexts


class Scratch(NamedTuple):
    slots: Slots
    members: Slots  # CBOW's window
    tile: np.ndarray
    change: np.ndarray
    means: np.ndarray  # rows MEAN_CENTRE and MEAN_NOISE
    cursors: np.ndarray  # one for each further term


@inlined
def score(tables: Tables, rule: Rule, slots: Slots, tile: np.ndarray, main: int, count: int) -> None:
    slots.rows[count] = slots.rows[0]
    dot_rows(tile, tables.contexts, slots.rows, count, slots.scores)
    if rule.temperature:
        for at in range(0, TILE * count, TILE):
            store(slots.scores, at, load(slots.scores, at, TILE) * float32(1 / rule.temperature))
    if len(tables.biases):
        for j in range(main):
            store(slots.scores, TILE * j, load(slots.scores, TILE * j, TILE) + tables.biases[slots.rows[j]])


@inlined
def move_contexts(
    tables: Tables, rule: Rule, scratch: Scratch, positives: int, main: int, count: int, rate: float, usual: Vector
) -> None:
    """Step the rows met, and leave the centres' own step in `scratch.change`.

    `usual` is the push that an average negative gives. That part of each push comes from the mean row in place of the
    one drawn: the same in expectation, and it removes most of the variance of having few, heavy negatives.
    """
    slots = scratch.slots
    # Rows on the unit sphere need no limit.
    rates = (
        full(rate, TILE) if rule.temperature else minimum(STEP_LIMIT / maximum(absolute_sums(slots, count), 1e-9), rate)
    )
    if len(tables.biases):
        for j in range(main):
            row = slots.rows[j]
            tables.biases[row] += total(load(slots.steps, TILE * j, TILE) * rates) * tables.context_scales[row]
    usual = minimum(usual, STEP_LIMIT / (rates * max(1, main - positives)))
    for j in range(positives, main):
        store(slots.steps, TILE * j, load(slots.steps, TILE * j, TILE) + usual)
    for j in range(count):
        step = load(slots.steps, TILE * j, TILE) * rates
        store(slots.steps, TILE * j, step)
        store(slots.scores, TILE * j, step * item(tables.context_scales, item(slots.rows, j)))
    combine_rows(scratch.change, tables.contexts, slots.rows, count, slots.steps)
    add_to_rows(scratch.tile, tables.contexts, slots.rows, count, slots.scores)
    if not rule.by_softmax:
        push = usual * rates
        store(slots.steps, 0, push * (positives - main))
        for lane in range(TILE):
            add_row(scratch.change, lane, scratch.means, MEAN_NOISE, item(slots.steps, lane))
        for j in range(positives, main):
            row = item(slots.rows, j)
            add_row(tables.contexts, row, scratch.means, MEAN_CENTRE, -total(push) * item(tables.context_scales, row))
    if rule.temperature:
        for j in range(count):
            set_length(tables.contexts, slots.rows[j], squared_length(tables.contexts, slots.rows[j]), 1.0)


@inlined
def hold_centre(tables: Tables, rule: Rule, row: int, squared: float) -> None:
    if rule.temperature or squared > LONGEST_CENTRE**2:
        set_length(tables.inputs, row, squared, 1.0 if rule.temperature else LONGEST_CENTRE)


@inlined
def average_window(tables: Tables, scratch: Scratch, members: int, contexts: Vector) -> None:
    """CBOW's centre is the mean of its window's input rows."""
    window = scratch.members
    for j in range(members):
        store(window.steps, TILE * j, load(window.weights, TILE * j, TILE) / maximum(contexts, 1.0))
    combine_rows(scratch.tile, tables.inputs, window.rows, members, window.steps)


@inlined
def move_window(tables: Tables, scratch: Scratch, members: int) -> None:
    """As in word2vec, each member takes the mean's whole step."""
    window = scratch.members
    for j in range(members):
        store(window.steps, TILE * j, load(window.weights, TILE * j, TILE) * tables.input_scales[window.rows[j]])
    add_to_rows(scratch.change, tables.inputs, window.rows, members, window.steps)


@lean_kernel
def train_block(
    tables: Tables,
    plan: Plan,
    rule: Rule,
    scratch: Scratch,
    input_shard: int,
    context_shard: int,
    rate: float,
    seed: int,
    losses: np.ndarray,
) -> None:
    """Train a chunk's pairs whose centre is in one shard and whose target is in another. No other row is touched."""
    centres, contexts, noise, spans = plan
    slots, shards = scratch.slots, len(contexts.starts) - 1
    first_tile, end_tile = centres.starts[input_shard] // TILE, centres.starts[input_shard + 1] // TILE
    cursor = fetched = contexts.starts[context_shard]
    for term in range(len(rule.per_context)):
        scratch.cursors[term] = spans.starts[term * shards + context_shard]
    noise_start, noise_end = noise.starts[context_shard], noise.starts[context_shard + 1]
    met = min(rule.met, noise_end - noise_start)
    # The negatives met stand for all those owed to this shard, whose share of the noise is its share of the draws.
    noise_weight = float32(rule.weight * rule.negatives * (noise_end - noise_start) / len(noise.rows) / max(met, 1))
    noise_pace, noise_fetched = (noise_end - noise_start) / max(end_tile - first_tile, 1), noise_start
    state = stream(seed, input_shard * shards + context_shard)
    samples, mean_chance, mean_owed = 0, float32(0), float32(0)
    measure_in, measure_every = 0, (end_tile - first_tile) // MEASURED_TILES

    for tile in range(first_tile, end_tile):
        lane0, owed = TILE * tile, field(centres, tile, CONTEXTS)
        prefetch_rows(tables.inputs, centres.rows, lane0 + TILE, min(lane0 + 2 * TILE, TILE * end_tile))
        window, weight = (scratch.members, 1.0) if rule.cbow else (slots, rule.weight)
        members, cursor = meet_windows(window, centres, tile, contexts, context_shard, cursor, weight)
        positives = members
        if rule.cbow:
            average_window(tables, scratch, members, owed)
            positives, owed = TILE, minimum(owed, 1.0)
            for lane in range(TILE):
                meet(slots, lane, centres.rows[lane0 + lane], 1.0, full(0.0, TILE))
                slots.weights[TILE * lane + lane] = rule.weight * (centres.values[tile, CONTEXTS, lane] > 0)
        else:
            for lane in range(TILE):
                copy_row(scratch.tile, lane, tables.inputs, item(centres.rows, lane0 + lane), float32(1))

        state, bits = random_bits(state)
        head = int((tile - first_tile) * noise_pace)
        if met:
            main = meet_noise(
                slots, positives, noise, context_shard, head + below(bits, NOISE_RING), met, owed * noise_weight
            )
        else:
            main = positives = 0 if rule.by_softmax else positives
        count = main
        for term in range(len(rule.per_context)):
            before, end = count, spans.starts[term * shards + context_shard + 1]
            count, scratch.cursors[term] = meet_spans(
                slots, count, centres, tile, spans, scratch.cursors[term], end, rule.per_context[term]
            )
            for j in range(before, count):
                slots.terms[j] = term + 1
        if count == 0:
            continue

        ahead = min(cursor + 2 * TILE, contexts.starts[context_shard + 1])
        prefetch_rows(tables.inputs if rule.cbow else tables.contexts, contexts.rows, fetched, ahead)
        fetched = max(fetched, ahead)
        score(tables, rule, slots, scratch.tile, main, count)
        ahead = min(noise_start + head + int(noise_pace) + NOISE_RING + met, noise_end)
        prefetch_rows(tables.contexts, noise.rows, noise_fetched, ahead)
        noise_fetched = ahead

        by_softmax = rule.by_softmax and main > 0
        if by_softmax:
            softmax(slots, positives, main, rule.temperature > 0)
        logistic(slots, main if by_softmax else 0, count)
        if measure_in == 0:
            add_losses(slots, positives, main, count, by_softmax, rule.temperature > 0, losses)
        measure_in = measure_in - 1 if measure_in else measure_every
        if rule.faint:
            count = thin_faint(slots, positives, count, rule.faint, fraction(random_bits(bits)[1]))

        drawn_push = -total(load(slots.steps, TILE * positives, TILE))
        move_contexts(tables, rule, scratch, positives, main, count, rate, owed * (noise_weight * mean_chance))
        if (tile - first_tile) % MEAN_EVERY == 0 and not rule.by_softmax and met and total(owed) * noise_weight > 0:
            samples = min(samples + 1, MEAN_MEMORY)
            mean_chance += (drawn_push / (total(owed) * noise_weight) - mean_chance) / float32(samples)
            mean_owed += (total(owed) - mean_owed) / float32(samples)
            store(slots.steps, 0, owed / (mean_owed * samples))
            for lane in range(TILE):
                blend_row(scratch.means, MEAN_CENTRE, scratch.tile, lane, 1.0 if samples == 1 else slots.steps[lane])
            blend_row(scratch.means, MEAN_NOISE, tables.contexts, slots.rows[positives], float32(1 / samples))
        if rule.cbow:
            move_window(tables, scratch, members)
        for lane in range(TILE):
            row = item(centres.rows, lane0 + lane)
            own_scale = float32(0) if rule.cbow else item(tables.input_scales, row)
            hold_centre(tables, rule, row, add_row(tables.inputs, row, scratch.change, lane, own_scale))
