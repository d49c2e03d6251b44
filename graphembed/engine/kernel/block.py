"""The one training kernel. For each tile of four centres: meet rows, score them, take gradients, update."""

import numpy as np
from numba import float32, int64

from graphembed.engine.kernel.cbow import average_windows, move_windows
from graphembed.engine.kernel.control_variate import nothing_seen, observe
from graphembed.engine.kernel.gather import field, meet_noise, meet_terms, meet_windows
from graphembed.engine.kernel.gradients import add_losses, logistic, softmax, thin_faint
from graphembed.engine.kernel.plan import CONTEXTS, WEIGHT, Plan
from graphembed.engine.kernel.prefetch import Reached, look_ahead
from graphembed.engine.kernel.simd import item, load, minimum, store, total
from graphembed.engine.kernel.state import Rule, Scratch, Slots, Tables
from graphembed.engine.kernel.tiles import TILE, Tile, dot_rows, four
from graphembed.engine.kernel.update import hold_lengths, size_steps, update
from walks.randomness import below, fraction, random_bits, stream
from walks.support.compiled import inlined, lean_kernel

# A tile's negatives start at a random place among this many recent draws, which are still in cache.
NOISE_RING = 24
# The loss is measured on about this many tiles of each chunk and input shard.
MEASURED_TILES = 32


@inlined
def input_tile(tables: Tables, rows: np.ndarray, number: int) -> Tile:
    (r0, r1, r2, r3), scales = four(rows, TILE * number), tables.input_scales
    own_scales = item(scales, r0), item(scales, r1), item(scales, r2), item(scales, r3)
    return Tile(tables.inputs, tables.inputs, (int64(r0), int64(r1), int64(r2), int64(r3)), own_scales)


@inlined
def score(tables: Tables, rule: Rule, slots: Slots, tile: Tile, main: int, count: int) -> None:
    slots.rows[count] = slots.rows[0]
    dot_rows(tile, tables.contexts, slots.rows, count, slots.scores)
    for j in range(count if rule.temperature else 0):
        store(slots.scores, TILE * j, load(slots.scores, TILE * j, TILE) * float32(1 / rule.temperature))
    for j in range(main if len(tables.biases) else 0):
        store(slots.scores, TILE * j, load(slots.scores, TILE * j, TILE) + tables.biases[slots.rows[j]])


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
    """Train a chunk's pairs whose centre is in one shard and whose target is in another. No other row is touched.

    A tile's slots hold its window's contexts up to `positives`, its noise up to `main`, then the further terms.
    """
    centres, contexts, noise, spans = plan
    slots, shards, sampled = scratch.slots, len(contexts.starts) - 1, rule.temperature > 0
    first, end = centres.starts[input_shard] // TILE, centres.starts[input_shard + 1] // TILE
    cursor = contexts.starts[context_shard]
    for term in range(len(rule.per_context)):
        scratch.cursors[term] = spans.starts[term * shards + context_shard]
    noise_start, noise_end = noise.starts[context_shard], noise.starts[context_shard + 1]
    met = min(rule.met, noise_end - noise_start)
    by_softmax = rule.by_softmax and met > 0
    # The negatives met stand for all those owed to this shard.
    noise_weight = float32(rule.weight * rule.negatives * noise.values[context_shard] / max(met, 1))
    noise_pace = (noise_end - noise_start) / max(end - first, 1)
    fetched = Reached(TILE * first, cursor, noise_start)
    state, usual = stream(seed, input_shard * shards + context_shard), nothing_seen()
    measure_in, measure_every = 0, (end - first) * shards // MEASURED_TILES

    for number in range(first, end):
        state, bits = random_bits(state)
        tile, owed = input_tile(tables, centres.rows, number), field(centres, number, CONTEXTS)
        own_rows = tile.rows
        window, weight = (scratch.window, 1.0) if rule.cbow else (slots, rule.weight)
        members, cursor = meet_windows(window, centres, number, contexts, context_shard, cursor, weight)
        positives = members if met or not rule.by_softmax else 0
        if rule.cbow:
            tile = average_windows(tables, scratch, members, owed, own_rows, rule.weight)
            positives, owed = TILE, minimum(owed, 1.0)
        head, noise_weights = int((number - first) * noise_pace), owed * noise_weight
        main = meet_noise(slots, positives, noise, context_shard, head + below(bits, NOISE_RING), met, noise_weights)
        count = meet_terms(scratch, main, centres, number, spans, context_shard, shards, rule.per_context)
        if count == 0:
            continue

        score(tables, rule, slots, tile, main, count)
        if by_softmax:
            softmax(slots, positives, main, sampled, rule.negatives / met if sampled else 1.0)
        logistic(slots, main if by_softmax else 0, count)
        if measure_in == 0:
            add_losses(slots, positives, main, count, by_softmax, sampled, losses)
        measure_in = measure_in - 1 if measure_in else measure_every
        if rule.faint:
            count = thin_faint(slots, positives, count, rule.faint, fraction(random_bits(bits)[1]))

        wanted = Reached(
            min(TILE * (number + 3), TILE * end),
            min(cursor + 3 * TILE, contexts.starts[context_shard + 1]),
            min(noise_start + head + int(noise_pace) + NOISE_RING + met, noise_end),
        )
        fetched = look_ahead(tables, plan, rule.cbow, slots, count, fetched, wanted)
        usual_push, share, emphasis = noise_weights * usual.chance, float32(0), field(centres, number, WEIGHT)
        if total(noise_weights) > 0 and not rule.by_softmax:
            first_push = load(slots.steps, TILE * positives, TILE)
            usual = observe(usual, total(noise_weights * emphasis), -total(first_push * emphasis))
            share = usual.share
        shares = noise_weights * emphasis * (share / max(usual.weight, float32(1e-30)))
        push, limited = size_steps(tables, rule, slots, positives, main, count, rate * emphasis, usual_push)
        update(tables.contexts, scratch, tile, (positives, min(main, count)), count, push, share, shares)
        if rule.cbow:
            move_windows(tables, scratch, members)
        hold_lengths(tables, rule, own_rows, slots, count, limited)
