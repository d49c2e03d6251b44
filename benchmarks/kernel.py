"""The kernel's share of one core's peak rate of multiply-adds."""

import time

import numpy as np
from graphs import EDGES
from numba import njit

import graphembed as ge
from graphembed.engine.job import Job
from graphembed.engine.kernel.gather import gather_windows
from graphembed.engine.kernel.simd import LANES, full, keep_rolled, load, total
from graphembed.engine.kernel.state import Slots
from graphembed.engine.kernel.tiles import TILE
from graphembed.engine.schedule import Schedule
from graphembed.engine.tables import first_tables
from graphembed.engine.threaded import run_block
from graphembed.options.training import Settings

SCHEDULES = [("blogcatalog", Schedule(1, 1)), ("blogcatalog", Schedule(2, 2)), ("blogcatalog", Schedule(8, 8))]
SCHEDULES += [("pubmed", Schedule(2, 1)), ("gowalla_friends", Schedule(2, 1))]
CHUNKS, ROUNDS, CHAINS = 20, 200_000_000, 10
# For each centre, row met and column: the score, the centre's step and the row's step.
MULTIPLY_ADDS = 3


def run(bench):
    multiply_add(1, np.zeros(CHAINS * LANES, np.float32))
    peak = (
        CHAINS * LANES * ROUNDS / min(timed(multiply_add, ROUNDS, np.zeros(CHAINS * LANES, np.float32)) for _ in "abc")
    )
    header = ["graph", "shards", "turns", "planning, ns a token", "kernel, ns a token", "rows a tile meets in a turn"]
    title = f"One thread, whose peak is {peak / 1e9:.0f} billion multiply-adds a second"
    bench.table(title, [*header, "share of the peak"], (row(bench, peak, *each) for each in SCHEDULES))


def row(bench, peak, name, schedule):
    corpus = ge.random_walks(bench.data / EDGES[name], seed=0)
    job = Job(corpus, Settings(), corpus.counts(), schedule, 0)
    tables, slots, runs = first_tables(job, np.arange(len(corpus.keys)), None), Slots.make(1000), []
    for number in range(CHUNKS):
        planning, plan, seconds, met = timed(job.plan, number), job.plan(number), 0, 0
        for turn in schedule.turns_of(number):
            for shard in range(job.shards):
                seconds += timed(run_block, job, tables, number, plan, job.rate(number), turn, shard)
                met += rows_met(slots, plan, shard, schedule.partner(shard, turn), job.loss.sampled)
        runs.append((planning, seconds, met, len(plan.centres.rows) / TILE * schedule.turns))
    planning, seconds, met, visits = np.median(runs, axis=0)
    nanoseconds = (f"{each / job.tokens * job.chunks * 1e9:.0f}" for each in (planning, seconds))
    share = met * TILE * job.settings.dimensions * MULTIPLY_ADDS / seconds / peak
    return name, schedule.shards, schedule.turns, *nanoseconds, f"{met / visits:.1f}", f"{share:.0%}"


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


@njit
def rows_met(slots, plan, shard, context_shard, negatives):
    met, cursor = 0, plan.contexts.starts[context_shard]
    for tile in range(plan.centres.starts[shard] // TILE, plan.centres.starts[shard + 1] // TILE):
        contexts, cursor = gather_windows(slots, plan.centres, tile, plan.contexts, context_shard, cursor, 1.0)
        met += contexts + negatives
    return met


@njit
def multiply_add(rounds, start):
    """Enough independent chains to keep both units busy."""
    x, y = load(start, 1, LANES), full(1.0, LANES)
    a, b, c = load(start, 0, LANES), load(start, LANES, LANES), load(start, 2 * LANES, LANES)
    d, e, f = load(start, 3 * LANES, LANES), load(start, 4 * LANES, LANES), load(start, 5 * LANES, LANES)
    g, h, i = load(start, 6 * LANES, LANES), load(start, 7 * LANES, LANES), load(start, 8 * LANES, LANES)
    j = load(start, 9 * LANES, LANES)
    for _ in range(rounds):
        keep_rolled()
        a, b, c, d, e = a * x + y, b * x + y, c * x + y, d * x + y, e * x + y
        f, g, h, i, j = f * x + y, g * x + y, h * x + y, i * x + y, j * x + y
    return total(a + b + c + d + e + f + g + h + i + j)
