"""Measure graphembed beside its peers and print Markdown tables. Run it with nothing else running."""

import argparse
import importlib
import shutil
from pathlib import Path

from harness import WORK, Bench
from page import write_tables

from walks.support.threads import available_cores

SUITES = ["links", "items", "future", "sessions", "features", "words", "labels"]
SUITES += ["nodes", "peers", "kernel", "size", "threads", "cluster", "neighbours", "files", "vectors", "serving"]
SUITES += ["large", "shapes", "interfaces"]
CHART = "speed.svg"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"some of: {' '.join(SUITES)} huge transformer")
    parser.add_argument("--data", type=Path, required=True, help="the folder that datasets/README.md describes")
    parser.add_argument("--work", type=Path, default=WORK, help="for environments and outputs")
    parser.add_argument("--write", type=Path, metavar="DOCS", help="put the tables and the chart in this folder's page")
    parser.add_argument("--workers", type=int, default=available_cores())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="of the inputs; each suite says what 2 or more adds")
    parser.add_argument("--release", type=Path, metavar="CHECKOUT", help="an earlier version, for nodes and files")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    release = options.release and options.release.resolve()
    for suite in options.suites:
        bench = Bench(
            options.data.resolve(), options.work.resolve(), options.workers, options.seeds, options.scale, release
        )
        module = importlib.import_module(suite)
        module.run(bench)
        if options.write and bench.lines:
            write_tables(options.write, suite, "\n".join(bench.lines) + "\n")
            if suite == "future":
                write_tables(options.write.parent, "headline", module.headline(bench), "README.md")
            if suite == "peers":
                shutil.copy(options.work / CHART, options.write)
