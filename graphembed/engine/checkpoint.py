"""Checkpoints: a model file whose report also holds a position in the schedule."""

import hashlib
import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.state import Tables
from graphembed.engine.progress import Progress
from graphembed.engine.tables import model_of, recorded_settings
from graphembed.formats.checksums import checksum
from graphembed.formats.output import check_output
from graphembed.model.embedding import Embedding
from graphembed.model.loading import load
from walks.support.console import Console
from walks.support.errors import InputError

FILE_NAME = "checkpoint.arrow"
DIGESTS = ("keys", "data", "starting vectors", "data for its terms")
DEFAULTS_THAT_MAY_MOVE = ("sample", "pair_share", "learning_rate")
# Saves are spaced so that they take at most this share of the time, whatever the interval.
LARGEST_TIME_SHARE = 0.04


class Checkpoints:
    """Does nothing unless the settings name a folder."""

    def __init__(self, job: Job, console: Console) -> None:
        self.job, self.console, self.stopping, self.saves = job, console, False, 0
        self.path = None if job.settings.checkpoint is None else Path(job.settings.checkpoint, FILE_NAME)
        if self.path:
            if self.path.parent.is_file():
                raise InputError(f"checkpoint= takes a folder, and {self.path.parent} is a file")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            check_output(self.path, job.corpus.keys)
            for leftover in self.path.parent.glob(f".{self.path.stem}-????????????{self.path.suffix}"):
                leftover.unlink()  # from a run that was killed while saving
            self.identity = _identity(job)
        self.due = time.monotonic() + job.settings.checkpoint_interval

    def resume(self) -> tuple[Progress, Embedding | None]:
        """Where to go on from, and the model that holds the tables there."""
        job = self.job
        if not self.path or not self.path.exists():
            return Progress.fresh(job), None
        model = load(self.path)
        if (saved := model.report.get("checkpoint")) is None:
            raise InputError(f"{self.path} is a model and not a checkpoint; choose another folder")
        for name, now in self.identity.items():
            if (then := saved["identity"].get(name, now)) != now:
                change = f"other {name}" if name in DIGESTS else f"{name} = {then}, not {now}"
                raise InputError(f"{self.path} is from a run with {change}; repeat that run, or choose another folder")
        # The share done carries over even if the chunks are now cut differently.
        progress = Progress(job.chunks, saved["done"] * job.chunks // saved["chunks"], np.array(saved["losses"]))
        job.seed = saved["seed"]
        job.paired[:] = model.trained
        self.console.say(f"Going on from {self.path}, {progress.done / job.chunks:.0%} done")
        return progress, model

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Put Ctrl-C and SIGTERM off until the tables can be saved, between two waves. A second does not wait."""

        def stop(*_: Any) -> None:
            if self.stopping:
                raise KeyboardInterrupt
            self.stopping = True

        main = threading.current_thread() is threading.main_thread()
        signals = (signal.SIGINT, signal.SIGTERM) if self.path and main else ()
        before = {number: signal.signal(number, stop) for number in signals}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if self.stopping:
            raise self._stopped()

    def save_if_due(self, tables: Callable[[], Tables], progress: Progress) -> None:
        """The end of training is always saved, so that a failure in refining or writing costs none of it."""
        began = time.monotonic()
        if not self.path or not (self.stopping or began >= self.due or progress.done == progress.chunks):
            return
        model = model_of(self.job, state := tables())
        model.vectors = model.input_vectors  # type: ignore[assignment]
        if len(state.biases):
            model.columns["score_offset"] = state.biases  # the published bias would round
        position = {"done": progress.done, "chunks": progress.chunks, "seed": self.job.seed}
        model.report = {"checkpoint": position | {"identity": self.identity, "losses": progress.sums.tolist()}}
        model.save(self.path)
        now, self.saves = time.monotonic(), self.saves + 1
        self.due = now + max(self.job.settings.checkpoint_interval, (now - began) / LARGEST_TIME_SHARE)
        if self.stopping:
            raise self._stopped()

    def _stopped(self) -> KeyboardInterrupt:
        return KeyboardInterrupt(f"saved {self.path}; run the same command to go on")


def _identity(job: Job) -> dict[str, Any]:
    """What must be the same for a run to go on from another's checkpoint, causes before what follows from them."""
    options, names = job.corpus.identity(), job.term_names()
    identity = {
        "keys": checksum(job.corpus.keys.names()),
        "data": _digest(options.pop("data")),
        "starting vectors": _digest([job.start.model.vectors, job.start.pace] if job.start else []),
        "loss": job.objective.name,
        "terms": names,
        "data for its terms": _digest([part for term in job.bound_terms for part in term.identity]),
    }
    terms: list[Any] = [job.objective, *job.terms]
    weights = {f"{name} weight": term.weight for name, term in zip(names, terms, strict=True)}
    given = {name: getattr(job.settings, name) for name in DEFAULTS_THAT_MAY_MOVE}
    identity |= options | weights | recorded_settings(job) | given
    return json.loads(json.dumps(identity, default=np.generic.item))  # as it will be read back


def _digest(parts: list[Any]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else str(part).encode())
    return digest.hexdigest()
