"""Steps a second on one thread, beside the peers whose walks are exact."""

import numpy as np
from graphs import EDGES
from harness import Bench

SETTINGS = [(1, 1), (0.25, 0.25), (1, 4), (4, 1)]
TIMED = """
steps = walker(args["p"], args["q"])
steps()
start, done = time.perf_counter(), 0
while time.perf_counter() - start < 1:
    done += steps()
report(speed=done / (time.perf_counter() - start) / 1e6)
"""
WALKERS = {
    None: """
import graphembed as ge, numpy as np
graph = ge.read_graph(args["edges"])
def walker(p, q):
    corpus = ge.random_walks(graph, p=p, q=q)
    return lambda: len(corpus.take(np.arange(len(graph))).rows)
""",
    "fastnode2vec": """
from fastnode2vec import Graph
edges = [(a, b, *map(float, rest)) for a, b, *rest in map(str.split, open(args["edges"]))]
graph = Graph(edges, directed=False, weighted=args["weighted"], verbose=False)
def walker(p, q):
    return lambda: sum(len(graph.generate_random_walk(80, p, q, node)) for node in range(len(graph.node_names)))
""",
    # Its default samples 100 neighbours of a hub, which is not exact.
    "ensmallen": """
from ensmallen import Graph
weights = {"weights_column_number": 2} if args["weighted"] else {}
graph = Graph.from_csv(edge_path=args["edges"], edge_list_separator="\\t", edge_list_header=False, directed=False,
                       sources_column_number=0, destinations_column_number=1, verbose=False, **weights)
graph.enable()
def walker(p, q):
    options = {"return_weight": 1 / p, "explore_weight": 1 / q, "max_neighbours": 100_000}
    return lambda: graph.random_walks(quantity=1000, walk_length=80, iterations=1, **options).size
""",
}


def run(bench):
    header = ["weights", "p, q", "ours", "fastnode2vec", "GRAPE", "ratio to the best"]
    bench.table("Million steps a second on one thread, blogcatalog", header, rows(Bench(bench.data, bench.work, 1)))


def rows(bench):
    edges, path = np.loadtxt(bench.data / EDGES["blogcatalog"], int), bench.work / "walking.tsv"
    for weighted in (False, True):
        weights = np.random.default_rng(0).integers(1, 10, (len(edges), int(weighted)))
        np.savetxt(path, np.hstack([edges, weights]), "%d", "\t")
        for p, q in SETTINGS:
            mine, *theirs = (speed(bench, peer, edges=path, weighted=weighted, p=p, q=q) for peer in WALKERS)
            cells = (f"{figure:.1f}" if figure else "crashed" for figure in (mine, *theirs, mine / max(theirs)))
            yield "random" if weighted else "none", f"{p}, {q}", *cells


def speed(bench, peer, **options):
    try:
        return bench.script(WALKERS[peer] + TIMED, peer, **options)["speed"]
    except RuntimeError:
        if peer != "ensmallen":  # its wheel has instructions that some CPUs lack
            raise
        return 0
