"""Checkpoints: a model file whose report also holds a position in the schedule."""

import hashlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from graphembed.console import Console
from graphembed.engine.job import Job
from graphembed.engine.kernel import Tables
from graphembed.engine.progress import Progress
from graphembed.engine.tables import as_model, recorded_settings, saved_tables
from graphembed.io.checksums import checksum
from graphembed.io.output import check_output
from graphembed.loading import load
from walks.errors import InputError

FILE_NAME = "checkpoint.arrow"
# Saves are spaced so that they take at most this share of the time, whatever the interval.
LARGEST_TIME_SHARE = 0.04


class Checkpoints:
    """Does nothing unless the settings name a folder."""

    def __init__(self, job: Job, console: Console) -> None:
        self.job, self.console, self.stopping = job, console, False
        self.path = None if job.settings.checkpoint is None else Path(job.settings.checkpoint, FILE_NAME)
        self.due = time.monotonic() + job.settings.checkpoint_interval
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            check_output(self.path, job.corpus.keys)
            for leftover in self.path.parent.glob(f".{self.path.stem}-????????????{self.path.suffix}"):
                leftover.unlink()  # from a run that was killed while saving
            self.identity = _identity(job)

    def resume(self) -> tuple[Progress, Tables] | None:
        if not self.path or not self.path.exists():
            return None
        job, model = self.job, load(self.path)
        if (saved := model.report.get("checkpoint")) is None:
            raise InputError(f"{self.path} is a model and not a checkpoint; choose another folder")
        for name, then in saved["identity"].items():
            if (now := self.identity.get(name, then)) != then:
                change = f"other {name}" if name in ("keys", "data") else f"{name} = {then}, not {now}"
                raise InputError(f"{self.path} is from a run with {change}; repeat that run, or choose another folder")
        # The share done carries over even if the chunks are now cut differently.
        progress = Progress(job.chunks, saved["done"] * job.chunks // saved["chunks"], np.array(saved["losses"]))
        job.seed = saved["seed"]
        job.paired[:] = model.trained
        self.console.say(f"Going on from {self.path}, {progress.done / job.chunks:.0%} done")
        return progress, saved_tables(job, model)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Put Ctrl-C and SIGTERM off until the tables are between two chunks and can be saved."""
        main = threading.current_thread() is threading.main_thread()
        signals = (signal.SIGINT, signal.SIGTERM) if self.path and main else ()
        before = {number: signal.signal(number, lambda *_: setattr(self, "stopping", True)) for number in signals}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def save_if_due(self, tables: Callable[[], Tables], progress: Progress) -> None:
        began = time.monotonic()
        if self.path and (self.stopping or began >= self.due or progress.done == progress.chunks):
            model = as_model(self.job, state := tables())
            model.vectors = model.input_vectors  # type: ignore[assignment]
            if len(state.biases):
                model.columns["score_offset"] = state.biases  # the published bias would round
            position = {"done": progress.done, "chunks": progress.chunks, "seed": self.job.seed}
            model.report = {"checkpoint": position | {"identity": self.identity, "losses": progress.sums.tolist()}}
            model.save(self.path)
            now = time.monotonic()
            self.due = now + max(self.job.settings.checkpoint_interval, (now - began) / LARGEST_TIME_SHARE)
        if self.stopping:
            raise KeyboardInterrupt(f"saved {self.path}; run the same command to go on")


def _identity(job: Job) -> dict[str, Any]:
    """What must be the same for a run to go on from another's checkpoint: the input, and the options as given."""
    parts = job.corpus.identity() | {
        f"term {name}": term.weight for name, term in zip(job.term_names()[1:], job.terms, strict=True)
    }
    arrays = [*parts.pop("data"), *(part for term in job.bound_terms for part in term.identity)]
    if job.start:
        arrays += [job.start.model.vectors, job.start.pace]
    digest = hashlib.sha256()
    for part in arrays:
        digest.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode())
    given = {name: getattr(job.settings, name) for name in ("sample", "learning_rate", "rate_exponent")}
    terms = {"terms": job.term_names()}
    return (
        recorded_settings(job)
        | given
        | terms
        | parts
        | {"keys": checksum(job.corpus.keys.names()), "data": digest.hexdigest()}
    )
