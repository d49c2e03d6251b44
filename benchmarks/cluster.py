"""Training on a Ray cluster whose one-core nodes are all on this machine, on loopback."""

import json
import os
import signal
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pyarrow as pa
import ray
from generated import power_law_communities
from graphs import EDGES
from ray.cluster_utils import Cluster

import graphembed as ge
from graphembed.engine.cluster import connection
from graphembed.engine.cluster.ring import Ring
from graphembed.engine.cluster.waves import wave_ends
from graphembed.engine.schedule import Schedule
from graphembed.engine.threaded import Threads

LARGE_NODES, LARGE_EDGES = 5_000_000, 50_000_000
STORE_BYTES = 2 * 10**9
# What the estimate is for. It takes each machine's cores to be as fast as this one's, and to scale perfectly.
NODES, MACHINES, CORES, LINK_BYTES_A_SECOND, TOKENS_A_NODE, TABLE_ROW_BYTES = 10**8, 16, 16, 1.25e9, 800, 512


def run(bench):
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_TMPDIR=stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(connection.kept_private())
        stack.enter_context(patch.object(connection, "PATIENCE", 120))  # eight nodes share a few cores
        cluster = Cluster()
        stack.callback(cluster.shutdown)
        _grow(cluster, 1)
        ray.init(cluster.address, log_to_driver=False)
        stack.callback(ray.shutdown)
        ge.embed_nodes([(0, 1), (1, 2)], ray="auto")  # compiles

        _grow(cluster, 2)
        runs = _gowalla(bench)
        bench.table("A worker killed in mid-run, ppi, 2 shards", ["same bytes", "s", "undisturbed s"], _kill(bench))
        _grow(cluster, 8)
        bench.table("Scores by shards, seed 0", ["data", "score", "one machine", "2", "4", "8"], _scores(bench, runs))
        _cpu(bench)
        large = runs["simulated, 4 shards"] = _large(bench)
        _rounds(bench, runs)
        _estimate(bench, large)


def _grow(cluster, nodes):
    while len(cluster.list_all_nodes()) < nodes:
        cluster.add_node(num_cpus=1, object_store_memory=STORE_BYTES, include_dashboard=False)


@dataclass
class Measured:
    """The waves of a run alone, without starting actors or gathering tables."""

    seconds: float = 0.0
    cpu: float = 0.0  # of this process and all of Ray's
    kernel: float = 0.0  # the part of it in which actors train,
    planning: float = 0.0  # and make their plans
    waves: int = 0
    peak: float = 0.0  # the largest resident size of an actor, with the object store's pages that it touched
    runner: object = None

    @property
    def tokens(self):
        return self.runner.job.tokens

    @property
    def share(self):
        return self.runner.job.schedule.pair_share

    @property
    def received(self):
        """Bytes of contexts that one actor takes in each of its moves."""
        return len(self.runner.rows[0]) * TABLE_ROW_BYTES


@contextmanager
def measuring(kind):
    measured, train = Measured(), kind.run

    def cpu():
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    def timed(runner, numbers):
        if not measured.waves:
            if kind is Ring:
                _start_clocks(runner)
            processes.extend(psutil.Process().children(recursive=True) if kind is Ring else [])
            processes[:] = [each for each in processes if each.is_running() and each.name() != "ray::IDLE"]
            measured.seconds, measured.cpu = -time.perf_counter(), -cpu()
        losses = train(runner, numbers)
        measured.waves, measured.runner = measured.waves + 1, runner
        if numbers.stop == runner.job.chunks:
            measured.seconds += time.perf_counter()
            measured.cpu += cpu()
            if kind is Ring:
                measured.peak = max(map(_peak, _pids(runner)))
                measured.kernel, measured.planning = np.sum(_ask(runner, lambda actor: actor.clocks), axis=0)
        return losses

    processes = [psutil.Process()]
    with patch.object(kind, "run", timed):
        yield measured


def _ask(ring, function):
    return ray.get([actor.__ray_call__.remote(function) for actor in ring.actors])


def _pids(ring):
    return _ask(ring, lambda _: os.getpid())


def _start_clocks(ring):
    def start(actor):
        from graphembed.engine.cluster import actor as module

        def timed(clock, function, *arguments):
            actor.clocks[clock] -= time.thread_time()
            value = function(*arguments)
            actor.clocks[clock] += time.thread_time()
            return value

        actor.clocks, module.run_block = [0.0, 0.0], partial(timed, 0, module.run_block)
        actor.job.plan, module.share_of = partial(timed, 1, actor.job.plan), partial(timed, 1, module.share_of)

    _ask(ring, start)


def _peak(pid):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def _walks(bench):
    return max(1, round(10 * bench.scale))


def _gowalla(bench):
    graph = ge.read_graph(bench.data / EDGES["gowalla_friends"])
    train = partial(ge.embed_nodes, graph, num_walks=_walks(bench), refine=False, seed=0, workers=2)
    runs = {Threads: [], Ring: []}
    for kind in [Threads, Ring] * 3:
        with measuring(kind) as run:
            train(ray="auto" if kind is Ring else None)
        runs[kind].append(run)
    threads, ring = (sorted(each, key=lambda run: run.seconds)[1] for each in runs.values())
    rows = [
        [name, f"{run.seconds:.1f}", f"{run.cpu:.1f}", f"{threads.seconds / run.seconds:.0%}"]
        for name, run in (("2 threads", threads), ("2 one-core nodes", ring))
    ]
    bench.table("gowalla_friends, training only, median of 3", ["on", "s", "CPU s", "speed"], rows)
    return {"gowalla_friends, 2 shards": ring}


def _kill(bench):
    def train(name, **options):
        began, edges = time.perf_counter(), bench.data / "ppi/edges.txt"
        ge.embed_nodes(edges, num_walks=_walks(bench), seed=0, workers=2, ray="auto", output=folder / name, **options)
        return (folder / name).read_bytes(), f"{time.perf_counter() - began:.1f}"

    def killing(ring, numbers):
        if numbers.start >= ring.job.chunks / 2 and not killed:
            killed.append(_pids(ring)[0])
            os.kill(killed[0], signal.SIGKILL)
        return run(ring, numbers)

    run, killed = Ring.run, []
    with tempfile.TemporaryDirectory(dir=bench.work) as name:
        folder = Path(name)
        expected, undisturbed = train("a.arrow")
        with patch.object(Ring, "run", killing):
            found, seconds = train("b.arrow", checkpoint=folder, checkpoint_interval=0.2)
    return [["yes" if killed and found == expected else "NO", seconds, undisturbed]]


def _scores(bench, runs):
    def row(name, score, train, task, truth):
        def scored():
            return f"{json.loads(bench.graphembed('evaluate', task, path, truth, '--json')[1])[score]:.3f}"

        path = bench.work / "cluster.arrow"
        train(seed=0, output=path, workers=2)
        scores = [scored()]
        for shards in (2, 4, 8):
            with measuring(Ring) as runs[f"{name}, {shards} shards"]:
                train(seed=0, output=path, workers=shards, ray="auto")
            scores.append(scored())
        path.unlink()
        return [name, score, *scores]

    for name in ("blogcatalog", "pubmed"):
        train = partial(ge.embed_nodes, ge.read_graph(bench.data / name / "edges.txt"), num_walks=_walks(bench))
        yield row(name, "micro_f1", train, "nodes", bench.data / name / "labels.txt")
    train = partial(ge.embed_words, bench.data / "enwiki/enwiki_tokens.txt.gz", epochs=1 if bench.scale < 1 else None)
    yield row("enwiki", "analogy", train, "words", bench.data / "word_eval/questions-words.txt")


def _cpu(bench):
    """By default more actors sample fewer pairs, so 8 also run at the share that one takes."""

    def rows(name):
        def measure(actors, share=None):
            with measuring(Ring) as run:
                ge.embed_nodes(graph, num_walks=_walks(bench), pair_share=share, workers=actors, **options)
            return run

        graph, options = ge.read_graph(bench.data / EDGES[name]), {"refine": False, "seed": 0, "ray": "auto"}
        runs = [alone := measure(1), measure(8)]
        runs += [measure(8, alone.share)] if runs[1].share != alone.share else []
        for run in runs:
            parts = run.cpu / alone.cpu, run.cpu, run.kernel, run.planning, run.cpu - run.kernel - run.planning
            yield name, len(run.runner.actors), run.share, *(f"{part:.1f}" for part in parts)

    header = ["graph", "actors", "share of pairs", "times one actor's", "CPU s", "kernel", "planning", "Ray and copies"]
    names = "gowalla_friends", "pubmed", "blogcatalog"
    bench.table("CPU time of all processes, training only", header, chain.from_iterable(map(rows, names)))


def _large(bench):
    nodes = int(LARGE_NODES * bench.scale)
    sources, targets, _ = power_law_communities(nodes, int(LARGE_EDGES * bench.scale), 100, 0)
    graph = ge.Graph.from_edges(ge.Keys(pa.array(np.arange(nodes))), sources, targets)
    with measuring(Ring) as run:
        ge.embed_nodes(graph, num_walks=1, walk_length=20, pair_share=0.5, refine=False, seed=0, workers=4, ray="auto")
    limit = 0.75 * nodes * TABLE_ROW_BYTES + graph.indptr.nbytes + graph.indices.nbytes + 500e6
    row = [f"{nodes:,}", f"{run.peak / 1e6:,.0f}", f"{limit / 1e6:,.0f}", f"{run.seconds:.0f}"]
    header = ["nodes", "worker's peak MB", "3/4 table + graph + 500 MB", "training s"]
    bench.table("Memory with 4 shards, simulated graph, 1 walk of 20 from each node, half of the pairs", header, [row])
    return run


def _rounds(bench, runs):
    def row(name, run):
        rounds = run.waves * run.runner.job.schedule.turns
        seconds = (f"{part / rounds / len(run.runner.actors):.3f}" for part in (run.kernel + run.planning, run.cpu))
        return [name, rounds, *seconds, f"{run.received / 1e6:.1f}"]

    header = ["run", "rounds", "s of work", "CPU s in all", "MB of contexts received"]
    bench.table("One actor's mean round", header, (row(*each) for each in runs.items()))


def _estimate(bench, large):
    """Every machine plans every token and takes half of the turns, each at its cost on the large graph."""
    tokens, table, job = NODES * TOKENS_A_NODE, NODES * TABLE_ROW_BYTES, large.runner.job
    work = (large.kernel + large.planning) * MACHINES / len(large.runner.actors) * tokens / large.tokens
    plan = job.plan(0)
    centres, contexts = (lists.rows.nbytes + lists.values.nbytes for lists in plan[:2])
    kept = centres // MACHINES + (contexts + plan.noise.rows.nbytes) // 2
    schedule = Schedule.of(MACHINES, 0.5, MACHINES)
    waves = len(wave_ends(round(tokens / job.tokens * job.chunks), kept, table, TOKENS_A_NODE, schedule))
    received = waves * table / 2
    parts = [work / MACHINES / CORES, received / LINK_BYTES_A_SECOND, 2 * table / LINK_BYTES_A_SECOND]
    bench.table(
        f"An estimate: {NODES:,} nodes, {MACHINES} machines of {CORES} cores, {LINK_BYTES_A_SECOND / 1.25e8:g} Gb/s",
        ["waves", "TB received by a machine", "work, min", "passing, min", "gathering, min", "training in all, min"],
        [[waves, f"{received / 1e12:.1f}", *(f"{part / 60:.0f}" for part in [*parts, sum(parts)])]],
    )
