"""Default `nodes` beside an earlier release, whose checkout `--release` names.

The time is that of `embed_nodes` on a graph that has been read, with every check and the refinement. There is one run
for each of `--seeds`. `--scale 2` or more adds gowalla_friends, and the F1 of every run.
"""

from statistics import geometric_mean, mean, median

from graphs import EDGES, LABELS

import graphembed as ge

LARGE = "gowalla_friends"
TIMED = """
sys.path[:0] = [args["checkout"]] if args["checkout"] else []
import graphembed as ge, networkx
ge.embed_nodes(networkx.gnm_random_graph(500, 3000, seed=0))
runs = {}
for name, edges in args["edges"].items():
    graph, runs[name] = ge.read_graph(edges), []
    for seed in range(args["seeds"]):
        start, cpu = time.perf_counter(), time.process_time()
        model = ge.embed_nodes(graph, workers=args["workers"], seed=seed)
        runs[name].append((time.perf_counter() - start, time.process_time() - cpu))
        if args["out"]:
            model.save(f"{args['out']}-{name}-{seed}.bin")
report(runs=runs)
"""


def run(bench):
    if bench.release is None:
        return print("The suite nodes is skipped: it needs --release, the folder of a checkout to compare with.")
    header = ["graph", "release s", "ours s", "times as fast", "by CPU time"]
    header += ["release's F1", "ours"] * (bench.scale >= 2)
    bench.table(f"Default settings on {bench.workers} threads, median of {bench.seeds}", header, rows(bench))


def rows(bench):
    whole, ratios = bench.scale >= 2, []
    edges = {name: str(bench.data / path) for name, path in EDGES.items() if whole or name != LARGE}
    sides = {bench.work / "release": bench.release, bench.work / "ours": None}
    runs = [
        bench.script(TIMED, edges=edges, seeds=bench.seeds, checkout=checkout, out=whole and out)["runs"]
        for out, checkout in sides.items()
    ]
    for name in edges:
        then, now = (list(map(median, zip(*side[name], strict=True))) for side in runs)
        ratios.append((then[0] / now[0], then[1] / now[1]))
        scores = [mean_f1(bench, name, out) for out in sides if whole]
        yield name, f"{then[0]:.2f}", f"{now[0]:.2f}", *(f"{ratio:.1f}" for ratio in ratios[-1]), *scores
    means = (f"{geometric_mean(each):.1f}" for each in zip(*ratios, strict=True))
    yield "geometric mean", "", "", *means, *["", ""] * whole


def mean_f1(bench, name, out):
    if name not in LABELS:
        return ""
    runs = (ge.evaluate_nodes(f"{out}-{name}-{seed}.bin", bench.data / LABELS[name]) for seed in range(bench.seeds))
    return f"{mean(scores['micro_f1'] for scores in runs):.3f}"
