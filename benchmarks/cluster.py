"""Training on a private Ray instance beside threads. No network between machines is measured."""

from graphs import EDGES

import graphembed as ge


def run(bench):
    walks = max(1, round(2 * bench.scale))
    corpus = ge.random_walks(bench.data / EDGES["gowalla_friends"], num_walks=walks, walk_length=80, seed=0)
    ge.train(ge.random_walks([(0, 1)]))  # compiles

    def row(name, **options):
        report = ge.train(corpus, workers=bench.workers, seed=0, **options).report
        return name, f"{report['seconds']:.1f}", f"{report['loss']:.3f}"

    title = f"gowalla_friends, {walks} walks a node on {bench.workers} cores; Ray's time includes its start"
    bench.table(title, ["on", "s", "mean loss"], [row("threads"), row("Ray", ray="local")])
