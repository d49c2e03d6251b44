"""The sampled softmax's kernel. Rows are unit vectors, and a tile's negatives are those of the panel.

Windows and further terms are gathered and scored as in `block`. Each centre then steps by itself, with the few rows
that it has a gradient for.
"""

import numpy as np
from numba import float32, uint64

from graphembed.engine.kernel.block import MEASURED_TILES, input_tile
from graphembed.engine.kernel.gather import fill_slot, gather_terms, gather_windows
from graphembed.engine.kernel.gradients import add_losses, logistic
from graphembed.engine.kernel.panel import (
    FETCHED_IN_A_GROUP,
    GROUP,
    Panel,
    admit,
    lowering,
    odds_of,
    pick_negatives,
    score_panel,
)
from graphembed.engine.kernel.plan import WEIGHT, Plan
from graphembed.engine.kernel.prefetch import Reached, look_ahead
from graphembed.engine.kernel.simd import Vector, full, item, keep_rolled, load, store
from graphembed.engine.kernel.state import KernelLoss, Scratch, Slots, Tables
from graphembed.engine.kernel.tiles import LINE, TILE, dot_rows, hold_length
from walks.randomness import fraction, random_bits, stream
from walks.support.compiled import inlined, lean_kernel

# A centre's steps add up to at most this. Unit vectors need only be kept from overflowing.
STEP_LIMIT = 100.0


@inlined
def take_gradients(slots: Slots, positives: int, count: int, noise: Vector, lowered: float) -> None:
    """Each context against the noise's summed odds, then the further terms.

    The slot between them stands for the noise: its score is the log of those odds, and its steps their whole push.
    A further term's positive is scored against the noise too, since a cosine over a temperature would saturate it.
    """
    push, at_noise = full(0.0, TILE), TILE * positives
    for at in range(0, at_noise, TILE):
        keep_rolled()
        step = load(slots.weights, at, TILE) * (noise / (noise + odds_of(load(slots.scores, at, TILE), lowered)))
        store(slots.steps, at, step)
        push += step
    store(slots.weights, at_noise, full(1.0, TILE))
    store(slots.scores, at_noise, noise)
    for at in range(at_noise, at_noise + TILE):
        slots.scores[at] = np.log(slots.scores[at]) + lowered
    for at in range(at_noise + TILE, TILE * count, TILE):
        keep_rolled()
        shift = load(slots.labels, at, TILE) * load(slots.scores, at_noise, TILE)
        store(slots.scores, at, load(slots.scores, at, TILE) - shift)
    logistic(slots, positives + 1, count)
    for at in range(at_noise + TILE, TILE * count, TILE):
        keep_rolled()
        push += load(slots.labels, at, TILE) * load(slots.steps, at, TILE)
    store(slots.steps, at_noise, push)


@inlined
def pick_slots(slots: Slots, lane: int, noise: int, stop: int, picked: Slots) -> int:
    """List the rows that a centre has a gradient for, but for the slot of the noise. Returns their number."""
    count = 0
    for j in range(stop):
        keep_rolled()
        step = item(slots.steps, TILE * j + lane)
        picked.rows[uint64(count)], picked.steps[uint64(count)] = item(slots.rows, j), step
        count += (step != 0) & (j != noise)
    return count


@inlined
def step_centre(tables: Tables, centre: int, picked: Slots, count: int, rate: float) -> None:
    """Step a centre and the picked rows, whose `steps` are their gradients, one for each."""
    inputs, contexts, width, sizes = tables.inputs, tables.contexts, tables.inputs.shape[1], float32(1e-9)
    picked.rows[count], picked.steps[count] = picked.rows[0], 0  # rows go in pairs
    for j in range(count + 1):
        keep_rolled()
        row, step = item(picked.rows, j), item(picked.steps, j)
        picked.places[uint64(j)], picked.scales[uint64(j)] = row * width, step * item(tables.context_scales, row)
        sizes += abs(step)
    held = min(float32(rate), float32(STEP_LIMIT) / sizes)
    own = held * item(tables.input_scales, centre)
    for column in range(0, width, LINE):
        x = load(inputs, centre * width + column, LINE)
        towards, even, odd = held * x, full(0.0, LINE), full(0.0, LINE)
        for j in range(0, count, 2):
            keep_rolled()
            one, other = item(picked.places, j) + column, item(picked.places, j + 1) + column
            y = load(contexts, one, LINE)
            store(contexts, one, y + item(picked.scales, j) * towards)
            z = load(contexts, other, LINE)
            store(contexts, other, z + item(picked.scales, j + 1) * towards)
            even, odd = even + item(picked.steps, j) * y, odd + item(picked.steps, j + 1) * z
        store(inputs, centre * width + column, x + own * (even + odd))
    hold_length(inputs, centre, 1.0, True)


@lean_kernel
def train_sphere_block(
    tables: Tables,
    plan: Plan,
    loss: KernelLoss,
    scratch: Scratch,
    panel: Panel,
    input_shard: int,
    context_shard: int,
    rate: float,
    seed: int,
    losses: np.ndarray,
) -> None:
    """As `train_block`. One slot stands for all the noise."""
    centres, contexts, noise, spans = plan
    slots, picked, shards = scratch.slots, scratch.picked, len(contexts.starts) - 1
    first, end = centres.starts[input_shard] // TILE, centres.starts[input_shard + 1] // TILE
    cursor = contexts.starts[context_shard]
    for term in range(len(loss.per_context)):
        scratch.cursors[term] = spans.starts[term * shards + context_shard]
    noise_start, noise_end = noise.starts[context_shard], noise.starts[context_shard + 1]
    if noise_start == noise_end or first == end:
        return
    negatives, admitted, place = min(loss.sampled, noise_end - noise_start), noise_start, 0
    noise_pace = (noise_end - noise_start - negatives) / (end - first)
    fetched, lowered = Reached(TILE * first, cursor, noise_start + negatives), float32(lowering(loss.temperature))
    state = stream(seed, input_shard * shards + context_shard)
    measure_in, measure_every = 0, (end - first) * shards // MEASURED_TILES

    for number in range(first, end):
        due = noise_start + negatives + int((number - first) * noise_pace)
        while admitted < due:
            admit(panel, tables.contexts, place, item(noise.rows, admitted))
            admitted, place = admitted + 1, place + 1 if place + 1 < negatives else 0
        tile = input_tile(tables, centres.rows, number)
        positives, cursor = gather_windows(slots, centres, number, contexts, context_shard, cursor, loss.weight)
        fill_slot(slots, positives, 0, 0.0, full(0.0, TILE))
        count = gather_terms(scratch, positives + 1, centres, number, spans, context_shard, shards, loss.per_context)
        if count == 1:
            continue
        slots.rows[positives] = slots.rows[count] = slots.rows[0 if positives else 1]

        wanted = Reached(
            min(TILE * (number + 2), TILE * end),
            min(cursor + positives + 2 * TILE, contexts.starts[context_shard + 1]),
            min(due + int(noise_pace) + 1, noise_end),
        )
        fetched = look_ahead(tables, plan, False, slots, len(panel.rows) // GROUP * FETCHED_IN_A_GROUP, fetched, wanted)
        odds = score_panel(panel, tile, loss.temperature, slots) * (loss.nominal / negatives)
        dot_rows(tile, tables.contexts, slots.rows, count, slots.scores)
        for j in range(count):
            keep_rolled()
            store(slots.scores, TILE * j, load(slots.scores, TILE * j, TILE) * float32(1 / loss.temperature))
        take_gradients(slots, positives, count, odds, lowered)
        if measure_in == 0:
            add_losses(slots, positives, positives + 1, count, True, True, losses)
        measure_in = measure_in - 1 if measure_in else measure_every

        for lane in range(TILE):
            keep_rolled()
            state, bits = random_bits(state)
            rows = pick_slots(slots, lane, positives, count, picked)
            push = item(slots.steps, TILE * positives + lane)
            if push > 0:
                rows = pick_negatives(panel, lane, push, loss.small_gradient, fraction(bits), picked, rows)
            if rows:
                step_centre(tables, tile.rows[lane], picked, rows, rate * centres.values[number, WEIGHT, lane])
        for j in range(count):
            hold_length(tables.contexts, item(slots.rows, j), 1.0, True)
    for j in range(negatives):
        hold_length(tables.contexts, item(panel.rows, j), 1.0, True)
