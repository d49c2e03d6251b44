"""Training node vectors in rounds, for as long as that helps to find held-out edges again."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.engine.choices import remembered
from graphembed.engine.start import Start
from graphembed.engine.tables import check_memory, disk_zeros
from graphembed.engine.trained import Trained
from graphembed.engine.training import fit_tables
from graphembed.model.network import Network
from graphembed.options.nodes import NodeOptions
from graphembed.recipes import held_out
from graphembed.recipes.features.steps import Traits
from graphembed.recipes.nodes.graphs import model_columns, undirected, walked, with_distrust, with_links
from graphembed.recipes.nodes.refinement import node_vectors, refine
from graphembed.recipes.nodes.warm_start import as_start, fill_smooth
from graphembed.recipes.run import Run
from graphembed.recipes.start import given_start
from walks.graph import Graph
from walks.options import WalkOptions
from walks.random_walks import RandomWalks
from walks.randomness import derive_seed

# A round's unit is this many steps for each node. A small graph costs nothing, and takes up to MOST_STEPS each.
STEPS, MOST_STEPS, FEWEST_IN_ALL = 30, 400, 60_000
# The units of each round without the held-out edges.
TRIALS = (1, 1, 2, 4)
# Another follows only if the score rose by this share, and by more than chance would move it.
GAIN, CHANCE = 0.08, 0.02
LAST, UNCHECKED = 1, 2  # the units on the whole graph, after trials and without
ASKERS, HIDDEN = 300, 0.2  # this many nodes lose this share of their edges
RIVALS = 2000  # rounds are compared on this many candidates beside the answers


class Rounds:
    """Tables that start warm on one graph, and go on from round to round."""

    def __init__(self, run: Run[NodeOptions], graph: Graph) -> None:
        self.run, self.reports, self.walks = run, list[dict[str, Any]](), 0
        self.move_to(graph)
        self.tables: Trained | None = None
        check_memory(len(graph), run.settings)
        self.given = given_start(run, graph.keys)
        self.vectors = self.given.inputs if self.given else self._blank()
        if not self.given and not run.options.plain:
            fill_smooth(self.vectors, self.either_way, run.settings)

    def move_to(self, graph: Graph) -> None:
        self.as_read, self.graph = graph, walked(graph, self.run.options)
        self.either_way = undirected(self.graph)
        self.linked = self.either_way.degrees > 0

    def train(self, units: int, stage: str = "") -> None:
        """One round on `graph`, with the number of walks that the user gave if there is one."""
        options, settings = self.run.options, self.run.settings
        seed = derive_seed(settings.seed, len(self.reports)) if stage else settings.seed
        corpus = RandomWalks(self.graph, options.part(WalkOptions), seed)
        corpus.graph = self.as_read  # by which a checkpoint knows its run
        if options.num_walks is None:
            nodes, length = np.count_nonzero(self.linked), corpus.options.walk_length
            steps = units * np.clip(FEWEST_IN_ALL, STEPS * nodes, MOST_STEPS * nodes)
            corpus.options = replace(corpus.options, num_walks=math.ceil(steps / length / len(corpus.starts)))
        settings = with_distrust(settings, self.graph)
        self.tables = fit_tables(corpus, settings, self._start(), stage=stage, announce=False)
        self.reports.append(self.tables.report)
        self.walks += corpus.options.num_walks

    def model(self, columns: dict[str, Any]) -> Network:
        """A model of the tables as they are. The next call overwrites its vectors."""
        if self.tables is None:
            model = Network(self.graph.keys, self._blank(), trained=self.linked)
            model.vectors[:] = self.vectors
            if self.run.options.refine:
                refine(model.vectors, self.either_way, self.run.settings)
        else:
            node_vectors(self.tables, self.vectors, self.either_way, self.run.options, self.run.settings)
            model = self.tables.model(self.vectors, Network)
            model.report |= {name: sum(each[name] for each in self.reports) for name in ("tokens", "seconds")}
        model.columns |= columns
        model.settings |= asdict(self.run.options.part(WalkOptions)) | {"num_walks": self.walks}
        model.settings["directed"] = self.graph.directed
        return model

    def _blank(self) -> np.ndarray:
        shape = len(self.graph), self.run.settings.dimensions
        return np.zeros(shape, np.float32) if self.run.settings.ray is None else disk_zeros(*shape)

    def _start(self) -> Start | None:
        if self.tables is not None:
            return replace(self.tables.onward(), known=self.tables.trained)
        if self.given or self.run.options.plain:
            return self.given
        return as_start(self.vectors, self.linked, self.run.settings)


def train_nodes(run: Run[NodeOptions], graph: Graph, traits: Traits) -> Network:
    """The last round, and the only one if the user set its length, is on all edges."""
    columns, split = model_columns(graph), None
    if run.options.check:
        split = held_out.hide(columns["links"], share=HIDDEN, most_rows=ASKERS, symmetric=not graph.directed)
    if split and held_out.large_enough(split.wanted, len(graph)):
        rounds = Rounds(run, with_links(graph, split.kept))
        data = [graph.indptr, graph.indices, graph.weights, asdict(run.options.part(WalkOptions))]
        chosen = remembered(run.settings, "links", data, lambda: _check(rounds, split, columns, traits))
        for number in range(len(rounds.reports), chosen["rounds"]):  # a resumed run finds them in their checkpoints
            rounds.train(TRIALS[number], f"round{number + 1}")
        rounds.move_to(graph)
        check = chosen["check"]
        del split
    else:
        rounds, check = Rounds(run, graph), None
    rounds.train(LAST if rounds.reports else UNCHECKED)
    model = rounds.model(columns)
    tokens, seconds = model.report["tokens"], model.report["seconds"]
    run.console.say(f"Trained on {tokens:,} tokens in {seconds:.1f} s; mean loss {model.report['loss']:.3f}")
    held_out.adopt(model, check)
    if run.options.check:
        run.console.say(held_out.verdict(check, "links", model.COUNTING_NAME))
    return model


def _check(rounds: Rounds, split: held_out.Split, columns: dict[str, Any], traits: Traits) -> dict[str, Any]:
    options, columns = rounds.run.options, columns | {"links": split.kept}
    model = rounds.model(columns)
    queries = model.queries_of(split.rows)
    among = np.random.default_rng(0).random(len(model)) < RIVALS / len(model)
    among[split.wanted.indices] = True

    def score(model: Network) -> float:
        return held_out.measure(model, queries, split.wanted, mode="vectors", among=among).overall

    if options.num_walks is None and options.epochs is None:
        after = score(model)
        for number, units in enumerate(TRIALS):
            del model  # the start's has a table of its own
            rounds.train(units, f"round{number + 1}")
            before, after = after, score(model := rounds.model(columns))
            if after - before <= max(GAIN * before, CHANCE):
                break
    traits.improve(model)
    check = fit_links(model, split.rows, split.wanted, bool(traits.features))
    return {"rounds": len(rounds.reports), "check": check}


def fit_links(model: Network, rows: np.ndarray, wanted: sp.csr_array, has_features: bool) -> dict[str, Any]:
    """Counting alone is never chosen where it would leave features or distrust unused."""
    or_counting = not has_features and "distrust" not in model.columns
    return held_out.fit_ranker(model, model.queries_of(rows), wanted, or_counting=or_counting)
