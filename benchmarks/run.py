"""Measure graphembed beside its peers and print Markdown tables. Run it with nothing else running."""

import argparse
import importlib
from pathlib import Path

from harness import Bench

from walks.threads import available_cores

SUITES = ["nodes", "parity", "walking", "quality", "sessions", "words", "items"]
SUITES += ["files", "vectors", "updates", "size", "cluster"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"some of: {' '.join(SUITES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder that datasets/README.md describes")
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="for environments and outputs")
    parser.add_argument("--workers", type=int, default=available_cores())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the largest inputs by this factor")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data.resolve(), options.work.resolve(), options.workers, options.seeds, options.scale)
    for suite in options.suites:
        importlib.import_module(suite).run(bench)
