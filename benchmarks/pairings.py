"""Timing many calls, each beside the same job in other libraries, with one process for each library."""

from harness import PEERS

OURS = "graphembed"
HEADER = ["call", "input", "fastest peer", "peer", "ours", "times as fast", "peer's result", "ours"]
# A call's first run loads modules and fills caches, so it counts only if it is long and a smaller input came before.
TIMER = """
import timeit
figures = {}
for turn, size in enumerate(args["sizes"]):
    names = {"size": size, "workers": args["workers"], "work": Path(args["work"])}
    exec(args["setup"], names)
    for name, code in args["calls"].items():
        call, _, outcome = code.partition(" => ")
        start = time.perf_counter()
        names["it"] = eval(call, names)
        seconds = time.perf_counter() - start
        if turn == 0 or seconds < 0.5:
            timer, number = timeit.Timer(call, timer=time.perf_counter, globals=names), 1
            while (seconds := timer.timeit(number)) < 0.05:
                number *= 4
            seconds /= number
        figures.setdefault(name, []).append((seconds, eval(outcome or "''", names)))
report(figures=figures)
"""


def compare(bench, title, unit, sizes, setups, calls):
    """A table of each call at each size.

    `calls` has an expression for each library that does the job, and may add ` => ` and one that sums up the result,
    `it`. Before them run `setups[None]` and the library's own entry, which see `size`, `workers` and the folder `work`.
    """
    sizes = [sizes[0], *(max(int(size * bench.scale), 2 * sizes[0]) for size in sizes[1:])]

    def measure(library):
        options = {"sizes": sizes, "work": bench.work, "setup": setups[None] + setups.get(library, "")}
        options["calls"] = {name: ways[library] for name, ways in calls.items() if library in ways}
        return bench.script(TIMER, library.lower() if library.lower() in PEERS else None, **options)["figures"]

    def rows():
        libraries = dict.fromkeys([OURS, *(library for ways in calls.values() for library in ways)])
        figures = {library: measure(library) for library in libraries}
        for name, ways in calls.items():
            for turn, size in enumerate(sizes):
                runs = {library: figures[library][name][turn] for library in ways}
                yield name, f"{size:,} {unit}", *beside(runs.pop(OURS), runs)

    bench.table(title, HEADER, rows())


def beside(ours, peers):
    """The cells after the input, from pairs of seconds and result."""
    if not peers:
        return "none", "", duration(ours[0]), "", "", result(ours[1])
    peer, theirs = min(peers.items(), key=lambda entry: entry[1][0])
    ratio = f"{theirs[0] / ours[0]:.1f}"
    return peer, duration(theirs[0]), duration(ours[0]), ratio, result(theirs[1]), result(ours[1])


def duration(seconds):
    factor, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * factor:.3g} {unit}"


def result(value):
    return f"{value:.3f}" if isinstance(value, float) else value
