"""Checkpoints: a model file whose report also holds a position in the schedule."""

import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphembed.engine.identity import check_same, identity_of
from graphembed.engine.job import Job
from graphembed.engine.kernel.state import Tables
from graphembed.engine.progress import Progress
from graphembed.engine.trained import Trained
from graphembed.formats.output import check_output
from graphembed.models.embedding import Embedding
from graphembed.models.loading import load
from graphembed.options.training import Settings
from graphembed.support.console import Console
from walks.support.errors import InputError
from walks.support.keys import Keys

FILE_NAME = "checkpoint.arrow"
FORMAT = 3
# Saves are spaced so that they take at most this share of the time, whatever the interval.
LARGEST_TIME_SHARE = 0.04


def checkpoint_folder(settings: Settings) -> Path | None:
    """The folder that the settings name, which is made if need be."""
    if settings.checkpoint is None:
        return None
    folder = Path(settings.checkpoint)
    if folder.is_file():
        raise InputError(f"checkpoint= takes a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def has_reached_main_stage(folder: Path) -> bool:
    """Then no file is added to it: one from another run, not yet refused, would shut the right run out."""
    return (folder / FILE_NAME).exists()


def saved_position(settings: Settings) -> dict[str, Any] | None:
    """What the folder's main checkpoint says of its run, if there is one."""
    if settings.checkpoint is None:
        return None
    path = Path(settings.checkpoint, FILE_NAME)
    return _position(load(path), path) if path.is_file() else None


def _position(model: Embedding, path: Path) -> dict[str, Any]:
    if "checkpoint" not in model.report:
        raise InputError(f"{path} is a model and not a checkpoint; choose another folder")
    return dict(model.report["checkpoint"])


def _is_read_anew(job: Job, saved: dict[str, Any], identity: dict[str, Any]) -> bool:
    """Whether this is a log of interactions or sessions whose rows may differ only as reading has since format 1."""
    is_log = job.corpus.stars or job.corpus.weights is not None
    return is_log and any(saved.get(name) != identity[name] for name in ("keys", "data", "data for its terms"))


def _for_keys(model: Embedding, keys: Keys, path: Path) -> Embedding:
    """A checkpoint's rows in the order of these keys, all of which it must have."""
    found = pc.index_in(keys.names(), model.keys.names())
    if found.null_count:
        raise InputError(f"{path} is from a run with other keys; repeat that run, or choose another folder")
    rows = found.to_numpy()
    assert model.input_vectors is not None and model.context_vectors is not None
    inputs = model.input_vectors[rows]
    contexts = model.context_vectors[rows]
    offsets = None if model.score_offsets is None else model.score_offsets[rows]
    return Embedding(keys, inputs, None, model.trained[rows], inputs, contexts, score_offsets=offsets)


@contextmanager
def unless_unwritable(path: Path) -> Iterator[None]:
    """A save that fails, as on a full disk, must not cost the run that it was to protect."""
    try:
        yield
    except (OSError, InputError) as error:
        cause = getattr(error, "strerror", None) or error
        warnings.warn(f"could not save {path} ({cause}); training goes on without it", RuntimeWarning, stacklevel=1)


class Checkpoints:
    """Does nothing unless the settings name a folder. Each stage of a recipe has its own file there."""

    def __init__(self, job: Job, console: Console, stage: str = "") -> None:
        self.job = job
        self.console = console
        self.stopping = False
        self.saves = 0
        folder = checkpoint_folder(job.settings)
        self.path = folder and folder / (f"{stage}-{FILE_NAME}" if stage else FILE_NAME)
        if self.path and not self.path.exists() and has_reached_main_stage(self.path.parent):
            self.path = None
        self.stage = stage
        self.format = FORMAT
        self._current = True  # whether the last attempt to save succeeded
        if self.path:
            check_output(self.path, job.corpus.keys)
            for leftover in self.path.parent.glob(f".{self.path.stem}-????????????{self.path.suffix}"):
                leftover.unlink()  # from a run that was killed while saving
            self.identity = identity_of(job)
        self.due = time.monotonic() + job.settings.checkpoint_interval

    def resume(self) -> tuple[Progress, Embedding | None]:
        """Where to go on from, and the model that holds the tables there."""
        job = self.job
        if not self.path or not self.path.exists():
            return Progress.fresh(job), None
        model = load(self.path)
        saved = _position(model, self.path)
        if self.stage and saved.get("format") != FORMAT:  # earlier releases hid other parts from their trials
            return Progress.fresh(job), None
        # It stays of its format through later saves, so that the same command goes on with the same old defaults.
        self.format = saved.get("format", 1)
        if self.format == 1 and _is_read_anew(job, saved["identity"], self.identity):
            check_same(self.path, saved["identity"], {name: self.identity[name] for name in job.recorded_settings()})
            model = _for_keys(model, job.corpus.keys, self.path)
            saved["done"] = min(saved["done"], saved["chunks"] // 2)
            saved["losses"] = Progress.fresh(job).sums
            self.console.say("This checkpoint is from 0.1.0, which read logs differently, so at most half of it counts")
        else:
            check_same(self.path, saved["identity"], self.identity)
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
        model = self._model(tables(), progress)
        self._current = False
        with unless_unwritable(self.path):
            model.save(self.path)
            self._current = True
            self.saves += 1
        now = time.monotonic()
        self.due = now + max(self.job.settings.checkpoint_interval, (now - began) / LARGEST_TIME_SHARE)
        if self.stopping:
            raise self._stopped()

    def _model(self, tables: Tables, progress: Progress) -> Embedding:
        position = {
            "format": self.format,
            "done": progress.done,
            "chunks": progress.chunks,
            "seed": self.job.seed,
            "identity": self.identity,
            "losses": progress.sums.tolist(),
        }
        trained = Trained.of(self.job, tables, {"checkpoint": position})
        offsets = tables.biases if len(tables.biases) else None  # the published bias would round
        return replace(trained.model(trained.inputs), score_offsets=offsets)

    def _stopped(self) -> KeyboardInterrupt:
        return KeyboardInterrupt(f"saved {self.path}; run the same command to go on" if self._current else "")
