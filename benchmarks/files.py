"""Reading a simulated edge list into a graph, beside PecanPy and GRAPE, and converting a NetworkX graph."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

EDGES = 10_000_000
EDGES_PER_NODE = 10
# Each reader is (its imports, the timed call).
READERS = {
    None: ("from graphembed.readers.graphs import read_graph", "nodes = len(read_graph(path))"),
    "pecanpy": (
        "from pecanpy.graph import SparseGraph",
        "graph = SparseGraph(); graph.read_edg(path, weighted=False, directed=False); nodes = graph.num_nodes",
    ),
    "ensmallen": (
        "from ensmallen import Graph",
        "nodes = Graph.from_csv(edge_path=path, edge_list_separator='\\t', edge_list_header=False, directed=False,"
        " sources_column_number=0, destinations_column_number=1, verbose=False, **args['hints']).get_number_of_nodes()",
    ),
}
TIMED = """
{}
path = args["path"]
start, cpu = time.perf_counter(), time.process_time()
{}
report(seconds=time.perf_counter() - start, cpu=time.process_time() - cpu, nodes=nodes)
"""
NETWORKX = """
import networkx as nx, numpy as np
from graphembed.readers.graphs import read_graph
random = np.random.default_rng(0)
pairs = random.integers(args["edges"] // 10, size=(args["edges"], 2)).tolist()
graph = nx.Graph()
graph.add_edges_from(((f"n{a}", f"n{b}") for a, b in pairs), **args["attributes"])
start = time.perf_counter()
read_graph(graph)
report(seconds=time.perf_counter() - start, edges=graph.number_of_edges())
"""


def edge_list(bench, edges, keys):
    """Random edges in random order, which is the hardest case for a cache."""
    path = bench.work / f"edges-{keys}-{edges}.tsv"
    if not path.exists():
        ends = np.random.default_rng(0).integers(edges // EDGES_PER_NODE, size=(2, edges))
        prefix = "node_" if keys == "text" else ""
        columns = [pc.binary_join_element_wise(prefix, pa.array(end).cast(pa.string()), "") for end in ends]
        options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        csv.write_csv(pa.table(columns, names=["source", "target"]), partial := path.with_suffix(".part"), options)
        partial.rename(path)
    return path


def read(bench, path, peer=None, **hints):
    return bench.script(TIMED.format(*READERS[peer]), peer, path=path, hints=hints)


def reading(bench, edges):
    for keys in ("integer", "text"):
        path = edge_list(bench, edges, keys)
        read(bench, path)  # fills the file cache, and compiles
        runs = {"graphembed": read(bench, path), "PecanPy": read(bench, path, "pecanpy")}
        runs["GRAPE"] = read(bench, path, "ensmallen")
        if keys == "integer":
            runs["GRAPE, told that keys are numbers"] = read(bench, path, "ensmallen", edge_list_numeric_node_ids=True)
        for tool, run in runs.items():
            ratio = run["seconds"] / runs["graphembed"]["seconds"]
            yield keys, tool, f"{run['seconds']:.2f}", f"{ratio:.1f}", f"{run['peak_mb'] * 2**20 / edges:.0f}"


def growth(bench, edges):
    for keys in ("integer", "text"):
        small, large = (read(bench, edge_list(bench, count, keys)) for count in (edges // 10, edges))
        yield keys, *(f"{large[figure] / small[figure]:.1f}" for figure in ("seconds", "wall", "peak_mb"))


def conversion(bench, edges):
    for attributes in ({}, {"weight": 2.5}):
        run = bench.script(NETWORKX, edges=edges, attributes=attributes)
        yield f"{run['edges']:,}", "yes" if attributes else "no", f"{run['seconds']:.2f}"


def run(bench):
    edges = max(1000, int(EDGES * bench.scale))
    header = ["Keys", "Reader", "Seconds", "Times ours", "Peak bytes an edge, whole process"]
    bench.table(f"Reading {edges:,} simulated edges", header, reading(bench, edges))
    header = ["Keys", "Reading time", "Time with start-up", "Peak memory"]
    bench.table(f"Growth from {edges // 10:,} to {edges:,} edges", header, growth(bench, edges))
    bench.table("From a NetworkX graph", ["Edges", "Weights", "Seconds"], conversion(bench, edges // 10))
