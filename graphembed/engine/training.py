"""A training run from start to end: choose the schedule, go through the chunks, and wrap up the tables."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from graphembed.engine.checkpoint import Checkpoints
from graphembed.engine.cluster.connection import WorkerLostError, connected
from graphembed.engine.job import Job, WarmStart
from graphembed.engine.kernel.state import Tables
from graphembed.engine.schedule import (
    Schedule,
    can_shard,
    least_pair_share,
    owners_among_actors,
    owners_among_threads,
    workers_for,
)
from graphembed.engine.tables import check_memory, first_tables, model_of
from graphembed.engine.threaded import Threads
from graphembed.model.embedding import Embedding
from graphembed.options.training import MAX_WORKERS, Settings
from walks.corpus import Corpus
from walks.randomness import derive_seed
from walks.support.console import Console
from walks.support.errors import InputError
from walks.support.options import takes

# A run on a cluster gives up after losing workers this often without reaching a new checkpoint.
MOST_ATTEMPTS = 3


class Runner(Protocol):
    """Where the blocks of the schedule run."""

    def wave_from(self, done: int) -> range:
        """The chunks for the next call of `run`."""

    def run(self, numbers: range) -> list[np.ndarray]:
        """Train these chunks, and return the (loss, weight) of each term in each."""

    def tables(self) -> Tables:
        """The whole tables as they are now."""


# Starts a runner for a job, from a checkpoint's tables if there is one.
Launch = Callable[[Job, Embedding | None], AbstractContextManager[Runner]]


@takes(Settings)
def train(corpus: Corpus, options: Settings) -> Embedding:
    """Train vectors on a corpus. The vectors are input + context."""
    if not isinstance(corpus, Corpus):
        raise InputError(f"train takes a corpus from random_walks or path_walks, not a {type(corpus).__name__}")
    return with_summed_vectors(fit(corpus, options))


def with_summed_vectors(model: Embedding) -> Embedding:
    model.vectors = np.add(model.input_vectors, model.context_vectors, out=model.vectors)  # type: ignore[arg-type]
    return model


def fit(corpus: Corpus, settings: Settings, start: WarmStart | None = None) -> Embedding:
    """The two trained tables. `vectors` is left as zeros, which take no memory yet, for the caller to fill."""
    console, began = Console(settings.verbose), time.perf_counter()
    if corpus.parts == 0:
        raise InputError("there is nothing to train on: the corpus is empty")
    check_memory(len(corpus.keys), settings)
    with connected(settings):
        counts = corpus.counts(workers_for(settings))
        if counts.sum() <= corpus.parts:
            raise InputError("there is nothing to train on: no sequence has two keys in it")
        schedule, launch = _schedule(corpus, settings, counts.sum() * settings.epochs, console)
        job = Job(corpus, settings, counts, schedule, derive_seed(settings.seed), start)
        model = _outlasting_workers(job, launch, console)
    model.report["seconds"] = time.perf_counter() - began
    losses = ", ".join(f"{name} {loss:.3f}" for name, loss in model.report["terms"].items())
    sampled = f" ({schedule.pair_share:.0%} of their pairs)" if schedule.pair_share < 1 else ""
    console.say(f"Trained on {job.tokens:,.0f} tokens{sampled} in {model.report['seconds']:.1f} s; mean loss: {losses}")
    return model


def _outlasting_workers(job: Job, launch: Launch, console: Console) -> Embedding:
    """After a cluster loses a worker, go back to the last checkpoint, or else to the start."""
    checkpoints, failures = Checkpoints(job, console), Counter[int]()
    while True:
        try:
            return _go_through_chunks(job, launch, checkpoints, console)
        except WorkerLostError as error:
            if checkpoints.stopping:  # the signal reached the workers too
                raise KeyboardInterrupt from None
            failures[checkpoints.saves] += 1
            if failures[checkpoints.saves] == MOST_ATTEMPTS:
                advice = "see the cluster's logs for lack of memory, and save more often with checkpoint="
                raise WorkerLostError(f"{error} {MOST_ATTEMPTS} times in a row; {advice}") from error
            console.say(f"Starting new workers: {error}")


def _go_through_chunks(job: Job, launch: Launch, checkpoints: Checkpoints, console: Console) -> Embedding:
    progress, saved = checkpoints.resume()
    launching = launch(job, saved)
    del saved  # lets go of its file
    with launching as runner:
        with checkpoints.guarding(), console.bar("training", job.tokens, "tokens") as bar:
            bar.update(job.tokens * progress.done / job.chunks)
            while progress.done < job.chunks:
                numbers = runner.wave_from(progress.done)
                progress.record(runner.run(numbers))
                bar.set_postfix_str(f"loss {progress.recent_loss:.3f}", refresh=False)
                bar.update(job.tokens * len(numbers) / job.chunks)
                checkpoints.save_if_due(runner.tables, progress)
        model = model_of(job, runner.tables())
    model.report = progress.report(job)
    return model


def _schedule(corpus: Corpus, settings: Settings, tokens: float, console: Console) -> tuple[Schedule, Launch]:
    """The schedule, and what runs it."""
    workers, pair_share = workers_for(settings, tokens), least_pair_share(corpus, settings, tokens)
    if settings.ray is not None:
        from graphembed.engine.cluster.layout import deal_cores, machine_cores
        from graphembed.engine.cluster.ring import ring

        layout = deal_cores(machine_cores(), settings.workers)[:MAX_WORKERS]
        schedule = Schedule.of(owners_among_actors(settings, layout), pair_share, len(layout))
        console.say(f"Training on Ray: {len(layout)} actors, {sum(layout)} cores, {schedule.shards} shards")
        return schedule, ring
    if settings.seed is not None and workers > 1 and not can_shard(settings):
        console.say("With a seed, CBOW and the full softmax use one thread. Leave the seed out to use every core.")
        workers = 1
    owners = owners_among_threads(settings, workers, len(corpus.keys))

    def launch(job: Job, saved: Embedding | None) -> AbstractContextManager[Runner]:
        return Threads(job, first_tables(job, np.arange(len(corpus.keys)), saved), workers, owners > 1)

    return Schedule.of(owners, pair_share), launch
