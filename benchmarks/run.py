"""Measure graphembed beside its peers and print Markdown tables. Run it with nothing else running."""

import argparse
import importlib
from pathlib import Path

from harness import Bench
from page import draw_chart, write_tables

from walks.support.threads import available_cores

SUITES = ["nodes", "kernel", "threads", "walking", "parity", "quality", "words", "features", "items", "sessions"]
SUITES += ["updates", "size", "cluster", "files", "vectors", "labels", "neighbours"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"some of: {' '.join(SUITES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder that datasets/README.md describes")
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="for environments and outputs")
    parser.add_argument("--write", type=Path, metavar="DOCS", help="put the tables and the chart in this folder's page")
    parser.add_argument("--workers", type=int, default=available_cores())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the largest inputs by this factor")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for suite in options.suites:
        bench = Bench(options.data.resolve(), options.work.resolve(), options.workers, options.seeds, options.scale)
        importlib.import_module(suite).run(bench)
        if options.write:
            write_tables(options.write, suite, "\n".join(bench.lines) + "\n")
            if suite == "nodes":
                draw_chart(options.write)
